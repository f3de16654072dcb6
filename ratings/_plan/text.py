"""A plan's conclusion, notes and printed table."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import pandas as pd
from scipy.special import expit

from ratings._inference.clusters import MIN_CLUSTERS
from ratings._note import Note
from ratings._notebook import as_html
from ratings._plan.power import MAX_SIZE
from ratings._plan.reach import SCOPES, most_votes_each
from ratings._scale import POINTS
from ratings._text import counted, listed, printable

PlanSettings = Mapping[str, Any]

RULES = MappingProxyType(
    {
        "planned": "A planned study",
        "one_look": "One look at the end",
        "verdict": "An open-ended study",
    }
)
_ENDLESS = "however many votes each casts"
_LINES = (
    ("votes", "{more}votes", ",.0f"),
    ("voters", "{new}voters", ",.0f"),
    ("votes_per_voter", "votes each", ",.0f"),
    ("prompts", "prompts in all", ",.0f"),
    ("new_prompts", "prompts to add", ",.0f"),
    ("hours", "hours of voting", ",.1f"),
    ("pay", "pay", ",.2f"),
    ("model_cost", "cost of new responses", ",.2f"),
)
SMALL_POOL = 1.5  # with fewer than this many times the fewest prompts, votes are poor value


def conclusion(table: pd.DataFrame, settings: PlanSettings, reach: pd.DataFrame | None) -> Note:
    """The size to plan for; or, for a given number of voters, what they can settle."""
    if reach is None:
        return _size(table, settings)
    gap, voters = settings["gap"], settings["voters"]
    general, alone = (reach.loc[scope].to_dict() for scope in SCOPES)
    each, total = int(alone["votes_per_voter"]), int(alone["votes"])
    sentences = [
        f"{counted(voters, 'voter')} at {counted(each, 'vote')} each "
        f"{'makes' if voters == 1 else 'make'} a study of {counted(total, 'vote')} "
        f"(planned_votes = {total}) among {settings['models']:,} models."
    ]
    if voters < MIN_CLUSTERS:
        sentences.append(f"Fewer than {MIN_CLUSTERS} voters cannot speak for other people.")
    else:
        sentences.append(f"For people like them, {_settles(general, settings)}")
    whom = "this voter" if voters == 1 else "these voters"
    sentences.append(f"For {whom} alone, {_settles(alone, settings)}")
    return Note(
        " ".join(sentences),
        code="voters_reach",
        gap=gap,
        power=settings["power"],
        voters=voters,
        planned_votes=total,
        within_reach=(reach["power"] >= settings["power"]).to_dict(),
    )


def _settles(row: Mapping[Any, float], settings: PlanSettings) -> str:
    """What one row of the reach settles, and what it would take to settle the gap asked for."""
    chance, gap = f"with a chance of {settings['power']:.0%}", f"{settings['gap']:g} points"
    smallest, share, needed = row["smallest_gap"], row["win_share"], row["votes_per_voter_needed"]
    found = (
        f"it is too small to settle any lead {chance}"
        if math.isnan(smallest)
        else f"it settles a lead of {smallest:.0f} points ({share:.0%} of votes) {chance}"
    )
    if row["power"] >= settings["power"]:
        fewer = needed < row["votes_per_voter"]
        enough = f", and {counted(needed, 'vote')} each would do" if fewer else ""
        return f"{found}; {gap} is within reach{enough}."
    if math.isnan(needed):
        most = most_votes_each(settings)
        limit = f"even with all {most:,} votes that each can cast"
        return f"{found}; {gap} is out of reach, {limit if most < MAX_SIZE else _ENDLESS}."
    return f"{found}; {gap} would take {counted(needed, 'vote')} each."


def _size(table: pd.DataFrame, settings: PlanSettings, rules: Mapping[str, str] = RULES) -> Note:
    gap, have = settings["gap"], settings["prompts"]
    sentences = [
        f"To resolve a gap of {gap:g} points (the better model wins {expit(gap / POINTS):.0%} "
        f"of the time) among {settings['models']:,} models, with a chance of "
        f"{settings['power']:.0%}{' and as many voters as it takes' if settings['voters'] else ''}:"
    ]
    more, new = ("more ", "new ") if settings["votes_so_far"] else ("", "")
    votes = table["votes"].to_dict()
    planned = int(settings["votes_so_far"] + votes["planned"])
    for rule, title in rules.items():
        row, name = table.loc[rule].to_dict(), title.lower() if rule == "planned" else title
        size = (
            f"{counted(row['votes'], f'{more}vote')} from {counted(row['voters'], f'{new}voter')}"
        )
        # Given the voters, the number to set is the one that they can cast.
        end = (
            f" (planned_votes = {planned})."
            if rule == "planned" and not settings["voters"]
            else "."
        )
        if not row["votes"]:
            sentences.append(f"{name} needs no more votes{end}")
        elif have and row["new_prompts"]:
            sentences.append(
                f"{name} is out of reach with {counted(have, 'prompt')}, however many votes are "
                f"cast; with {row['prompts']:,.0f} prompts it takes {size}{end}"
            )
        else:
            pool = "" if settings["live"] else f", on {counted(row['prompts'], 'prompt')}"
            sentences.append(f"{name} takes {size}{pool}{end}")
    return Note(
        " ".join(sentences),
        code="study_size",
        gap=gap,
        power=settings["power"],
        votes=votes,
        planned_votes=planned,
    )


def plan_notes(table: pd.DataFrame, settings: PlanSettings) -> list[Note]:
    notes = [*_rule_notes(), _variance_note(settings)]
    if each := settings.get("votes_per_item"):
        said = f"Each item goes to {each} voters, so the votes cover less of the pool."
        notes.append(Note(f"{said} The plan allows for that.", code="shared_items", voters=each))
    notes += _pool_notes(table, settings)
    if settings["live"]:
        notes.append(
            Note(
                "Voting is live: each vote is on a new prompt and two new responses.",
                code="live_voting",
            )
        )
    notes.append(
        Note(
            f"Pairs are taken to be drawn evenly, and a vote to take "
            f"{counted(round(settings['seconds_per_vote']), 'second')}.",
            code="plan_assumptions",
            seconds_per_vote=settings["seconds_per_vote"],
        )
    )
    return notes


def _rule_notes() -> list[Note]:
    """What each of the ``RULES`` promises."""
    return [
        Note(
            "A planned study fixes its size before the votes are seen, and takes its verdict at "
            "the end, or sooner on overwhelming evidence. Its size is for a best model that leads "
            "the second by that gap, the rest being well behind.",
            code="planned_explained",
        ),
        Note(
            "One look: if two models truly lie that far apart, the final table has that chance of "
            "putting the better above the other and not too close to call. It holds only if you do "
            "not stop early because of what the table shows.",
            code="one_look_explained",
            rule="one_look",
        ),
        Note(
            "An open-ended study may stop after any vote that brings a verdict, and so needs "
            "more. Most such studies are decided sooner.",
            code="verdict_explained",
            rule="verdict",
        ),
    ]


def _pool_notes(table: pd.DataFrame, settings: PlanSettings) -> list[Note]:
    """Cautions about a pool that is small, or of unknown size."""
    notes: list[Note] = []
    for rule, name in RULES.items():
        row = table.loc[rule].to_dict()
        if (
            settings["prompts"]
            and row["votes"]
            and settings["prompts"] < SMALL_POOL * row["fewest_prompts"]
        ):
            notes.append(
                Note(
                    f"{name} needs at least {row['fewest_prompts']:,.0f} prompts even with endless "
                    f"votes.{'' if notes else ' Near that number, more prompts save many votes.'}",
                    code="near_fewest_prompts",
                    rule=rule,
                    fewest_prompts=int(row["fewest_prompts"]),
                )
            )
    shown = table["prompts"].min() * settings["pairs_per_prompt"]
    if shown < settings["votes_per_voter"]:
        notes.append(
            Note(
                f"A pool of {counted(table['prompts'].min(), 'prompt')} can show one voter only "
                f"{counted(int(shown), 'pair')}, not the {settings['votes_per_voter']:,} asked "
                "for.",
                code="few_pairs_per_voter",
                pairs=int(shown),
                votes_per_voter=settings["votes_per_voter"],
            )
        )
    if settings["voters"] and not (settings["prompts"] or settings["live"]):
        notes.append(
            Note(
                "What these voters can settle is for a pool so large that no prompt is used twice.",
                code="pool_size_unknown",
                advice="Give the number of prompts: a small pool settles less.",
            )
        )
    return notes


def _variance_note(settings: PlanSettings) -> Note:
    def spread(name: str) -> str:
        share = settings["measured"][name]
        source = f"{share:.0%} measured, the rest assumed" if share else "assumed"
        return f"{name}s differ by {settings[f'{name}_sd']:.0f} points ({source})"

    figures = (
        f"{spread('voter')}, {spread('prompt')}, and {settings['tie_rate']:.0%} of votes are ties"
    )
    so_far = counted(settings["votes_so_far"], "vote")
    values = {key: settings[key] for key in ("votes_so_far", "voter_sd", "prompt_sd", "tie_rate")}
    if settings["race"]:
        return Note(
            f"From {so_far} so far: {figures}. The sizes are for the gap between the two "
            f"leaders, {listed(settings['race'])}, whatever it looks like today.",
            code="variance_measured",
            leaders=settings["race"],
            **values,
        )
    few = f"With only {so_far} so far, nothing" if settings["votes_so_far"] else "Nothing"
    return Note(
        f"{few} is measured yet: {figures}. Plan again after a few hundred votes.",
        code="variance_assumed",
        **values,
    )


def plan_as_text(
    table: pd.DataFrame,
    settings: PlanSettings,
    notes: Sequence[Note],
    width: int = 80,
    reach: pd.DataFrame | None = None,
) -> str:
    def wrapped(text: str) -> str:
        return textwrap.fill(printable(text), width, break_long_words=False, break_on_hyphens=False)

    def line(label: str, cells: Iterable[str]) -> str:
        return f"{label:21}" + "".join(map(str.rjust, cells, (16, 21, 21)))

    rules, sizes, said = _shown(table, settings, notes, reach)
    lines = [line("", sizes.columns), *(line(row[0], row[1:]) for row in sizes.itertuples())]
    first = [] if reach is None else [wrapped(conclusion(table, settings, reach))]
    size = wrapped(_size(table, settings, rules))
    return "\n\n".join([*first, size, "\n".join(lines), *map(wrapped, said)])


def plan_as_html(
    table: pd.DataFrame, settings: PlanSettings, notes: Sequence[Note], reach: pd.DataFrame | None
) -> str:
    rules, sizes, said = _shown(table, settings, notes, reach)
    title = "What it takes" if reach is None else _size(table, settings, rules)
    return as_html(conclusion(table, settings, reach), [(title, sizes)], said)


def _shown(
    table: pd.DataFrame, settings: PlanSettings, notes: Sequence[Note], reach: pd.DataFrame | None
) -> tuple[Mapping[str, str], pd.DataFrame, list[Note]]:
    """The designs to show, their sizes as text with a column for each, and the notes on them."""
    more, new = ("more ", "new ") if settings["votes_so_far"] else ("", "")
    # A given number of voters makes a planned study, so the other designs are left to the table.
    rules = RULES if reach is None else {"planned": RULES["planned"]}
    adding, rows = settings["prompts"] and table["new_prompts"].any(), {}
    for column, label, style in _LINES:
        if table[column].notna().all() and (column != "new_prompts" or adding):
            cells = [format(table.at[rule, column], style) for rule in rules]
            rows[label.format(more=more, new=new).capitalize()] = cells
    said = [note for note in notes if note.values.get("rule", "planned") in rules]
    return rules, pd.DataFrame(rows, index=list(rules.values())).T, said
