import pytest

from arena import ArenaError
from arena.config import load_config
from arena.words import load_catalogue


@pytest.fixture
def configured(tmp_path):
    def load(text):
        (tmp_path / "arena.toml").write_text(text, encoding="utf-8")
        return load_config(tmp_path / "arena.toml")

    return load


@pytest.mark.parametrize(
    ("typed", "tag", "file", "direction"),
    [
        ("de", "de", "de", "ltr"),
        (" DE ", "de", "de", "ltr"),
        ("pt_br", "pt-BR", "pt", "ltr"),
        ("es-419", "es-419", "es", "ltr"),
        ("zh-hans-cn", "zh-Hans-CN", "zh", "ltr"),
        ("ar-EG", "ar-EG", "ar", "rtl"),
    ],
)
def test_a_regional_form_keeps_its_tag_and_takes_its_language_s_words(
    configured, typed, tag, file, direction
):
    config = configured(f'language = "{typed}"')
    words, shipped = config.catalogue, load_catalogue(file)
    assert (words.language, words.direction, words.entries) == (tag, direction, shipped.entries)
    assert (config.question, words.untranslated) == (shipped("pair.question"), ())


def test_an_arena_s_own_question_is_never_translated(configured):
    question = "Which response is better?"
    assert configured(f'language = "de"\nquestion = "{question}"').question == question


@pytest.mark.parametrize(
    "table", ["[words.buttons]\ntie", "[words]\nbuttons.tie", '[words]\n"buttons.tie"']
)
def test_an_entry_is_overruled_alone_and_for_that_arena_only(configured, table):
    words = configured(f'language = "de"\n{table} = "Egal"').catalogue
    assert words.entries == {**load_catalogue("de").entries, "buttons.tie": "Egal"}
    assert configured('language = "de"').catalogue("buttons.tie") == "Gleich gut"


def test_an_arena_s_own_plural_may_spell_out_one(configured):
    words = configured('[words.progress]\nvotes = ["One so far", "{count} so far"]').catalogue
    assert [words("progress.votes", count=n) for n in (1, 2)] == ["One so far", "2 so far"]


def test_a_supplied_language_is_english_where_it_has_gaps_and_check_says_so(
    configured, tmp_path, run
):
    words = configured('language = "he"\n[words.buttons]\ntie = "תיקו"').catalogue
    assert (words.direction, words("buttons.tie"), words("buttons.skip")) == ("rtl", "תיקו", "Skip")
    assert set(words.entries) - set(words.untranslated) == {"buttons.tie"}
    assert f"lacks {len(words.untranslated)} of" in run("check", "--dir", tmp_path).out


@pytest.mark.parametrize(
    ("text", "key", "named"),
    [
        ('language = "it"', "language", "ar, de, en"),
        ('language = "zh-TW"', "language", "Simplified"),
        ('language = "German"', "language", '"de"'),
        ('language = "../de"', "language", '"de"'),
        ('language = \'de"><b\'\nwords.buttons.tie = "x"', "language", '"de"'),
        ('words = "it.toml"', "words", "section"),
        ('words.tie = "x"', "words", "'buttons.tie'"),
        ('language = "it"\nwords.buttons.tei = "x"', "words", "'buttons.tie'"),
        ('words.buttons.tie = " "', "words", "empty"),
        ("words.buttons.tie = 3", "words", "one text"),
        ('words.buttons.tie = ["a", "b"]', "words", "one text"),
        ('words.buttons.tie.more = "a"', "words", "one text"),
        ('words.progress.votes = ["a", "b", "c"]', "words", "two in a list"),
        ('words.buttons.tie = "{model}"', "words", "no placeholder"),
        ('words.pair.read = "{side.__class__}"', "words", "only {side}"),
        ('words.pair.read = "{side:>999999999}"', "words", "only {side}"),
        ('words.pair.read = "{{side}}"', "words", "only {side}"),
        ('words.ending.completion_code = "Done"', "words", "keep {code}"),
    ],
)
def test_a_mistake_is_refused_under_its_key_with_the_fix(configured, text, key, named):
    with pytest.raises(ArenaError) as refusal:
        configured(text)
    assert (refusal.value.code, refusal.value.values["keys"]) == ("invalid_setting", [key])
    assert named in str(refusal.value)
