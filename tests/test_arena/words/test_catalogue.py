import re
from pathlib import Path

import pytest
from markupsafe import Markup

import arena
from arena.domain import OUTCOMES
from arena.voting.screen import VoteStatus
from arena.words import checked_entries, load_catalogue, shipped_languages
from arena.words.catalogue import FOLDER

ENGLISH = load_catalogue().entries
TRANSLATED = ["ar", "de", "es", "fr", "ja", "pt", "zh"]
SOURCE = Path(arena.__file__).parent


def source(*patterns):
    paths = [path for pattern in patterns for path in SOURCE.glob(pattern)]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def test_the_languages_are_those_that_the_manual_names():
    assert shipped_languages() == sorted([*TRANSLATED, "en"])


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_language_has_every_entry_with_its_placeholders_and_says_who_translated_it(language):
    entries = load_catalogue(language).entries
    assert entries.keys() == ENGLISH.keys()
    assert checked_entries(entries) == entries
    assert not [name for name, text in ENGLISH.items() if len(text) > 16 and text == entries[name]]
    assert "Model-translated" in (FOLDER / f"{language}.toml").read_text("utf-8").splitlines()[0]


def test_every_entry_is_used_and_every_one_that_is_used_is_there():
    code = source("web/**/*.py", "web/**/*.html", "web/**/*.js", "words/*.py", "config/schema.py")
    sections = "|".join({name.partition(".")[0] for name in ENGLISH})
    used = set(re.findall(rf"""["']((?:{sections})\.(?!html|css|js)\w+)["']""", code))
    used |= {f"status.{status}" for status in VoteStatus}
    used |= {f"{section}.{outcome}" for section in ("buttons", "reveal") for outcome in OUTCOMES}
    used |= {f"refusal.{name}" for name in re.findall(r'\bRefusal\(\s*"(\w+)"', source("**/*.py"))}
    pages = "vote", "live", "instructions", "leaderboard", "groups", "audit", "battles", "operator"
    assert used | {f"masthead.{page}" for page in pages} == set(ENGLISH)


def test_a_voter_s_templates_and_styles_have_no_words_of_their_own():
    html = source("web/templates/vote/*.html", "web/templates/masthead.html")
    html = re.sub(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", "", html, flags=re.DOTALL)
    spoken = re.findall(r' (?:aria-label|placeholder|title|alt)="(.*?)"', html)
    css = source("web/static/*.css", "render/static/text.css")
    drawn = re.findall(r'\bcontent: [^;"]*"(.*?)"', css)
    text = " ".join([re.sub(r"<.*?>", " ", html, flags=re.DOTALL), *spoken, *drawn])
    assert re.findall(r"[A-Za-z]{2,}", text) == ["arena", "import"]


@pytest.mark.parametrize(
    ("language", "count", "text"),
    [
        ("en", 1, " 1 second."),
        ("en", 1800, " 1,800 seconds."),
        ("de", 1, " 1 Sekunde "),
        ("de", 1800, " 1.800 Sekunden "),
        ("fr", 1800, " 1\u202f800 secondes."),
        ("ja", 1, "1秒"),
    ],
)
def test_a_count_has_its_language_s_plural_and_thousands(language, count, text):
    assert text in load_catalogue(language)("request.try_again", count=count)


def test_a_fraction_has_its_language_s_decimal_mark():
    assert " 1.234,5 " in load_catalogue("de")(
        "refusal.number_too_small", question="", least=1234.5
    )


def test_a_value_is_never_read_as_a_placeholder_or_as_html():
    words = load_catalogue()
    assert words("reveal.names", a="{b}", b="{a}") == "A was {b}; B was {a}."
    assert words("reveal.names", a=Markup("<b>"), b="<i>") == "A was <b>; B was &lt;i&gt;."


def test_a_name_keeps_its_own_order_in_right_to_left_text():
    assert "\u20687b (v2)\u2069" in load_catalogue("ar")("reveal.names", a="7b (v2)", b="x")
    assert load_catalogue("ar")("ballot.better", side=Markup("<b>A</b>")).startswith("<b>A</b> ")
