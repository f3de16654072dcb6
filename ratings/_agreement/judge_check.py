"""Can this judge be trusted? The answer for each LLM judge, and its reasons in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ratings._agreement.judge_biases import BIAS_COLUMNS, biases
from ratings._agreement.judge_board import BoardComparison, compare_boards
from ratings._agreement.measures import MIN_ITEMS
from ratings._assist.correction import Assistance
from ratings._assist.judged_items import MIN_SHARED
from ratings._bradley_terry import fit_bradley_terry
from ratings._data.columns import by_llm_judge
from ratings._errors import RatingsError
from ratings._text import counted, listed

JUDGE_COLUMNS = (
    *("trust", "answer", "reasons", "p_value", "overrated", "underrated", "largest_difference"),
    *("correlation", "gain", "worth"),
)
MARGIN = 20  # points; a judge's best model this close to people's is as good a pick
CLOSE_ENOUGH = 70  # points; while a larger difference could hide, finding none shows little

Row = Mapping[Any, Any]


def check_judges(
    votes: pd.DataFrame, names: Sequence[str], table: pd.DataFrame, level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ``judges`` and ``biases`` of ``Agreement``. ``table`` has people, then ``names``."""
    people, *rows = table.to_dict("records")
    checks, leanings = [], {}
    has_lengths = any(votes[n].notna().any() for n in ("length_a", "response_a") if n in votes)
    if names:
        by_llm = by_llm_judge(votes)
        leanings["people"] = _biases(votes[~by_llm], level)
    for name, label, row in zip(names, table.index[1:], rows, strict=True):
        leanings[label] = _biases(votes[by_llm & (votes["llm_judge"].astype("str") == name)], level)
        check = _check(votes, name, row, people, level)
        reasons = {"agreement": _agreement(row, people)} | check.pop("reasons")
        reasons |= _leanings(leanings[label], leanings["people"], has_lengths=has_lengths)
        order = ("agreement", "ranking", "position", "length", "worth")
        checks.append(check | {"reasons": {k: reasons[k] for k in order if reasons.get(k)}})
    return (
        pd.DataFrame(checks, table.index[1:].rename("judge"), list(JUDGE_COLUMNS)),
        pd.DataFrame(leanings.values(), table.index[: len(leanings)], list(BIAS_COLUMNS)),
    )


def _biases(votes: pd.DataFrame, level: float) -> dict[str, float]:
    try:
        if len(votes):
            return biases(votes, level)
    except RatingsError as error:
        if error.code != "no_usable_votes":
            raise
    return dict.fromkeys(BIAS_COLUMNS, math.nan)


def _check(votes: pd.DataFrame, name: str, row: Row, people: Row, level: float) -> dict[str, Any]:
    if row["items"] < MIN_SHARED:
        said = (
            f"Too early to say. People have voted on {row['items'] or 'none'} of the items that "
            f"{name} judged, and a check takes {MIN_SHARED}."
        )
        found = {"trust": "unclear", "answer": said, "reasons": {}}
        return found | {"overrated": [], "underrated": []}
    fitted = fit_bradley_terry(
        votes,
        assist=name,
        cluster="auto",
        controls=(),
        position=False,
        weights=None,
        ties="half",
        anchor=None,
        joint=False,
        confidence_level=level,
        n_resamples=0,
        rng=0,
    )
    helped = fitted.assistance
    assert helped
    boards = compare_boards(fitted.votes, helped.items, level)
    trust, answer = _answer(name, row, people, boards)
    worth = helped.gain * float(fitted.votes.count.sum())
    return {
        "trust": trust,
        "answer": answer,
        "reasons": {
            "ranking": _ranking(boards),
            "worth": _worth(helped, worth, boards.correlation),
        },
        "p_value": boards.p_value,
        "overrated": list(boards.overrated),
        "underrated": list(boards.underrated),
        "largest_difference": boards.largest_difference,
        "correlation": boards.correlation,
        "gain": helped.gain,
        "worth": worth,
    }


def _answer(name: str, row: Row, people: Row, boards: BoardComparison) -> tuple[str, str]:
    below_people = row["high"] < people["low"]
    if boards.overrated or boards.underrated:
        return "no", f"No. {name} ranks the models differently from people."
    if row["low"] <= row["chance"]:
        said = f"{name} does not clearly match people more often than chance would."
        return ("no", f"No. {said}") if below_people else ("unclear", f"Not so far. {said}")
    if not (boards.largest_difference <= CLOSE_ENOUGH and boards.regret <= MARGIN):
        said = f"It takes more votes by people to tell whether {name} ranks as they do."
        return "unclear", f"Too early to say. {said}"
    which = "the models that could be checked" if boards.untested else "these models"
    though = ", though it is less reliable on a single item" * below_people
    said = f"{name} ranks {which} as people do, to within about {boards.largest_difference:,.0f}"
    return "yes", f"Yes, as far as these votes show. {said} points{though}."


def _with_range(row: Row, value: str, low: str, high: str) -> str:
    return f"{row[value]:.0%} of the time ({row[low]:.0%} to {row[high]:.0%})"


def _agreement(row: Row, people: Row) -> str:
    if row["items"] < MIN_ITEMS:
        return ""
    said = f"It matches a person {_with_range(row, 'agreement', 'low', 'high')}, against"
    chance = f"{row['chance']:.0%} by chance."
    if people["items"] < MIN_ITEMS:
        return f"{said} {chance} Too few items have two people's votes to show their own agreement."
    return f"{said} {people['agreement']:.0%} between two people and {chance}"


def _ranking(boards: BoardComparison) -> str:
    if math.isnan(boards.p_value):
        return "No two models have enough votes by both to compare the rankings."
    ways = [
        f"{listed(models, most=6)} {word}"
        for models, word in ((boards.overrated, "higher"), (boards.underrated, "lower"))
        if models
    ]
    if ways:
        p = "p < 0.001" if boards.p_value < 0.001 else f"p = {boards.p_value:.3f}"
        said = f"It rates {' and '.join(ways)} than people do ({p})."
    else:
        most = f"{boards.largest_difference:,.0f} points"
        said = "Allowing for how decisive it is, it rates no model clearly differently, though a "
        said += f"difference of about {most} could be missed."
    if boards.best != boards.people_best:
        said += f" On the items that both saw, it puts {boards.best} first"
        said += f" and they put {boards.people_best}."
    return f"{said} Too few votes to check: {listed(boards.untested)}." if boards.untested else said


def _leanings(own: Row, people: Row, *, has_lengths: bool) -> dict[str, str]:
    def beside(name: str, what: str, unknown: str) -> str:
        ends = name, f"{name}_low", f"{name}_high"
        if math.isnan(own[name]):
            return unknown
        said = f"It picks {what} {_with_range(own, *ends)}"
        if math.isnan(people[name]):
            return f"{said}."
        more, less = own[ends[1]] > people[ends[2]], own[ends[2]] < people[ends[1]]
        than = ", clearly more than" if more else ", clearly less than" if less else ", against"
        theirs = f"{people[name]:.0%} ({people[ends[1]]:.0%} to {people[ends[2]]:.0%})"
        return f"{said}{than} people's {theirs}."

    position = beside(
        "first", "the response shown first", "The votes cannot show a lean to one side."
    )
    if not math.isnan(own["flipped"]):
        position += f" Swapping the sides changed its vote on {own['flipped']:.0%} of items."
    unknown = "The votes cannot show a lean to length." * has_lengths
    length = beside("longer", "the longer response", unknown)
    return {"position": position, "length": length}


def _worth(helped: Assistance, worth: float, correlation: float) -> str:
    own = counted(helped.items.votes.sum(), "vote")
    said = f"So far its {own} add nothing to people's."
    if worth:
        rounded = float(f"{max(worth, 1):.2g}")
        said = f"Its {own} are worth about {counted(rounded, 'more vote')} by people."
    if not helped.random_sample:
        return f"{said} People's items are not a random sample of its own."
    most = 100 / (1 - min(max(correlation, 0), 0.95) ** 2)
    if most < 100 * (1 + helped.gain) + 3:
        return said if worth else f"{said} More of them would hardly help."
    return f"{said} On many more items, it could make 100 of theirs count as up to {most:.0f}."
