"""A plan's conclusion, notes and printed table."""

import textwrap
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import pandas as pd
from scipy.special import expit

from ratings._note import Note
from ratings._scale import POINTS
from ratings._text import counted, listed, printable

PlanSettings = Mapping[str, Any]

RULES = MappingProxyType({"one_look": "One look at the end", "verdict": "A verdict"})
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


def conclusion(table: pd.DataFrame, settings: PlanSettings) -> Note:
    gap, have = settings["gap"], settings["prompts"]
    sentences = [
        f"To resolve a gap of {gap:g} points (the better model wins {expit(gap / POINTS):.0%} "
        f"of the time) among {settings['models']:,} models, with a chance of "
        f"{settings['power']:.0%}:"
    ]
    more, new = ("more ", "new ") if settings["votes_so_far"] else ("", "")
    for rule, name in zip(RULES, ("one look at the end", "A verdict"), strict=True):
        row = table.loc[rule].to_dict()
        size = (
            f"{counted(row['votes'], f'{more}vote')} from {counted(row['voters'], f'{new}voter')}"
        )
        if not row["votes"]:
            sentences.append(f"{name} needs no more votes.")
        elif have and row["new_prompts"]:
            sentences.append(
                f"{name} is out of reach with {counted(have, 'prompt')}, however many votes are "
                f"cast; with {row['prompts']:,.0f} prompts it takes {size}."
            )
        else:
            pool = "" if settings["live"] else f", on {counted(row['prompts'], 'prompt')}"
            sentences.append(f"{name} takes {size}{pool}.")
    votes = table["votes"].to_dict()
    return Note(
        " ".join(sentences), code="study_size", gap=gap, power=settings["power"], votes=votes
    )


def plan_notes(table: pd.DataFrame, settings: PlanSettings) -> list[Note]:
    notes = [
        Note(
            "One look: if two models truly lie that far apart, the final table has that chance of "
            "putting the better above the other and not too close to call. It holds only if you do "
            "not stop early because of what the table shows.",
            code="one_look_explained",
        ),
        Note(
            "A verdict may be consulted after every vote, and so needs more. Its size is for a "
            "best model that leads the second by that gap, the rest being well behind. Most such "
            "studies are decided sooner.",
            code="verdict_explained",
        ),
        _variance_note(settings),
    ]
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
                    "votes. Near that number, more prompts save many votes.",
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
            f"{settings['seconds_per_vote']:.0f} seconds.",
            code="plan_assumptions",
            seconds_per_vote=settings["seconds_per_vote"],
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
    table: pd.DataFrame, settings: PlanSettings, notes: Sequence[str], width: int = 80
) -> str:
    more, new = ("more ", "new ") if settings["votes_so_far"] else ("", "")
    lines = [f"{'':22}{RULES['one_look']:>20}{RULES['verdict']:>16}"]
    for column, label, style in _LINES:
        adding = settings["prompts"] and table["new_prompts"].any()
        if table[column].notna().all() and (column != "new_prompts" or adding):
            look, verdict = (format(value, style) for value in table[column])
            lines.append(
                f"{label.format(more=more, new=new).capitalize():22}{look:>20}{verdict:>16}"
            )
    first, *rest = (
        textwrap.fill(printable(text), width, break_long_words=False, break_on_hyphens=False)
        for text in (conclusion(table, settings), *notes)
    )
    return "\n\n".join([first, "\n".join(lines), *rest])
