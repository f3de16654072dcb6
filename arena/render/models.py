"""A model's profile as sentences, tables, HTML and files."""

from dataclasses import asdict
from types import MappingProxyType

import pandas as pd
from markupsafe import Markup

from arena.analysis.models import MOST_READ, ProfilesResult
from arena.render import wording
from arena.render.formats import Format
from arena.render.groups import p_text
from arena.render.leaderboard import FORMAT_VERSION, json_text, table_bytes
from arena.render.templating import render
from arena.render.text_tables import TextTable, write
from arena.text import counted
from ratings import ModelProfile
from ratings.internal import listed, slice_names, slices_in_words

_MEASURES = MappingProxyType(
    {
        "length": ("Mean length", "run shorter", "run longer"),
        "headers": ("With headings", "have headings less often", "have headings more often"),
        "lists": ("With lists", "have lists less often", "have lists more often"),
        "bold": ("With bold text", "have bold text less often", "have bold text more often"),
        "refusals": ("Refusals", "are refusals less often", "are refusals more often"),
    }
)
"""A heading, and what is said of answers that have less of the measure, and more."""
NO_EVIDENCE = "No evidence"
_BESIDE_OTHERS = "Beside other models' answers to the same prompts, its own"
_MOST_REPORTED = 10
_ANY_SIZE = 600  # points; few win rates have room to move so far


def slices_table(slices: pd.DataFrame) -> TextTable:
    """Only a tested difference is given in points."""
    rows = [
        [
            name,
            _difference(row["points"]) if row["differs"] else NO_EVIDENCE,
            wording.percent(row["win_rate"]),
            wording.percent(row["expected"]),
            f"{row['votes']:,}",
            p_text(row["p_adjusted"]),
        ]
        for name, row in zip(slice_names(slices), slices.to_dict("records"), strict=True)
    ]
    headings = ["Slice", "Finding", "Win rate", "Expected", "Votes", "Adjusted p"]
    return TextTable("Where it is stronger or weaker", headings, rows, 2)


def _difference(points: float) -> str:
    return f"{'Weaker' if points < 0 else 'Stronger'} by about {abs(points):.0f} points"


def slices_caption(profile: ModelProfile) -> str:
    if profile.slices.empty:
        return ""
    points = round(profile.slices["detectable"].median())
    missed = "any size" if points > _ANY_SIZE else f"up to about {counted(points, 'point')}"
    return (
        "Expected is the win rate that its rating predicts against the same opponents. The test "
        "allows for voters' and prompts' own tastes, and for the number of slices tried. In a "
        f"typical slice, a difference of {missed} could have been missed."
    )


def answers_table(profile: ModelProfile) -> TextTable:
    rows = []
    for row in profile.answers.to_dict("records"):
        length, more = row["measure"] == "length", bool(row["own"] > row["others"])
        finding = (("Shorter", "Longer") if length else ("Fewer", "More"))[more]
        rows.append(
            [
                _MEASURES[row["measure"]][0],
                finding if row["differs"] else NO_EVIDENCE,
                *(f"{row[n]:,.0f}" if length else f"{row[n]:.1%}" for n in ("own", "others")),
                f"{row['prompts']:,}",
                p_text(row["p_adjusted"]),
            ]
        )
    headings = ["Answers", "Finding", "Its own", "Others'", "Prompts", "Adjusted p"]
    return TextTable("How its answers differ", headings, rows, 2)


def answers_sentence(profile: ModelProfile, start: str = _BESIDE_OTHERS) -> str:
    """Empty unless a difference was found."""
    found = profile.answers[profile.answers["differs"]].to_dict("records")
    said = [_MEASURES[row["measure"]][1 + (row["own"] > row["others"])] for row in found]
    return f"{start} {listed(said, len(_MEASURES))}." if said else ""


def answers_caption(profile: ModelProfile) -> str:
    said = "Each prompt counts once. Length is in characters, or as the votes gave it."
    if "refusals" in set(profile.answers["measure"]):
        said += (
            " A refusal is a short answer that opens with words such as “I can't help”, in "
            f"English; at most the latest {MOST_READ:,} battles are read for them."
        )
    return said if len(profile.answers) else ""


def standing_out(profile: ModelProfile) -> str:
    """A model's differences by slice, in a few words."""
    found = profile.slices[profile.slices["differs"]]
    sides = {"Weaker": found[found["points"] < 0], "Stronger": found[found["points"] >= 0]}
    return " ".join(
        f"{word} where {slices_in_words(some)}." for word, some in sides.items() if len(some)
    )


def profiles_html(found: ProfilesResult) -> Markup:
    """The report's section, which is empty unless a model differs."""
    profiles = found.differing()
    said = {
        one.model: f"{standing_out(one)} {answers_sentence(one, 'Its answers')}"
        for one in profiles[:_MOST_REPORTED]
    }
    more = len(profiles) - len(said)
    return render("report/models.html", said=said, more=more) if said else Markup()


def lead(found: ProfilesResult, profile: ModelProfile) -> list[str]:
    """What is said before the tables."""
    marks = [wording.SIMULATED] if found.simulated else []
    return [*marks, found.conclusion(profile), *filter(None, [answers_sentence(profile)])]


def export_profile(
    found: ProfilesResult, profile: ModelProfile, kind: Format, *, width: int = 80
) -> bytes:
    """Text is in UTF-8. Only the plain table has a ``width``."""
    if kind is Format.JSON:
        document = {
            "format_version": FORMAT_VERSION,
            "conclusion": found.conclusion(profile),
            "simulated": found.simulated,
            "model": profile.model,
            "slices": profile.slices.to_dict("records"),
            "answers": profile.answers.to_dict("records"),
            "votes": asdict(found.counts),
            "notes": found.notes,
        }
        return json_text(document).encode()
    if kind.tabular:
        notes = [*lead(found, profile), found.counts.sentence, *found.notes]
        more = {"answers": profile.answers}
        return table_bytes(profile.slices, kind, notes, simulated=found.simulated, more=more)
    blocks: list[str | TextTable] = [*lead(found, profile)]
    for table, caption in (
        (slices_table(profile.slices), slices_caption(profile)),
        (answers_table(profile), answers_caption(profile)),
    ):
        blocks += [table, caption] if table.rows else []
    blocks += [found.counts.sentence, *(() if kind is Format.TABLE else found.notes)]
    return write(blocks, kind, width).encode()
