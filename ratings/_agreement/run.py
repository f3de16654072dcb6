"""``agreement``, and its result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ratings._agreement.items import PEOPLE, ItemVotes, item_votes
from ratings._agreement.judge_check import check_judges
from ratings._agreement.measures import MIN_ITEMS, VotePairs, alpha, matches
from ratings._data.columns import check_frame, simulated_notes
from ratings._data.options import check_inference
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._note import Note
from ratings._notebook import as_html
from ratings._text import counted, listed, printable

_COLUMNS = (
    *("agreement", "low", "high", "without_ties", "alpha", "items"),
    *("alpha_low", "alpha_high", "chance", "longer", "voters"),
)
_JUDGES_SAID = 3


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """What ``agreement`` found.

    Attributes:
        table: A row for ``people``, and one for each LLM judge. ``agreement`` is the share of
            matches between that rater's vote and another person's on the same item, from ``low``
            to ``high``; ``without_ties`` is that share where both name a winner. Krippendorff's
            ``alpha`` runs from ``alpha_low`` to ``alpha_high``. ``chance`` is the agreement of
            random votes with as many ties, and ``longer`` that of always picking the longer
            response. ``items`` and ``voters`` count what the row rests on. Unknowns are NaN.
        notes: Cautions to show wherever the table is shown.
        judges: A row for each LLM judge. ``trust`` is ``yes``, ``no`` or ``unclear``, ``answer``
            says so in words, and ``reasons`` has a sentence for each topic. ``p_value`` tests
            whether its board is people's, however much more decisive; ``overrated`` and
            ``underrated`` list the models for which it is not, and ``largest_difference`` bounds
            any model's, in points. ``correlation`` is that of its residuals with people's. With
            ``assist``, its votes are ``worth`` so many of theirs, which is the share ``gain``.
        biases: Where there is a judge, how often each rater picks the ``first`` response and the
            ``longer`` one between equal models, with intervals, and the share of items on which
            swapping the sides ``flipped`` a judge's vote, from the column ``orders``.
    """

    table: pd.DataFrame
    notes: list[Note]
    judges: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    biases: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)

    @property
    def conclusion(self) -> Note:
        """How often people agree, how often each judge agrees with them, and any warning."""
        table, most = self.table, int(self.table["items"].to_numpy().max(initial=0))
        if not most:
            said = "No item has votes by two people, or by a person and an LLM judge"
            return Note(f"{said}, so agreement cannot be measured.", code="no_shared_items")
        if most < MIN_ITEMS:
            said = f"Agreement cannot be judged from {counted(most, 'shared item')}"
            return Note(f"{said}: it takes {MIN_ITEMS}.", code="too_few_items", items=most)
        enough = table[table["items"] >= MIN_ITEMS]
        judges = enough.drop("people", errors="ignore").nlargest(_JUDGES_SAID, "agreement")
        sentences = []
        if "people" in enough.index:
            people = enough.iloc[0]
            sentences.append(f"Two people give the same vote {_how_often(people, baselines=True)}.")
        for name, row in judges.iterrows():
            often = _how_often(row, baselines=not sentences)
            sentences.append(f"The LLM judge {name} matches a person {often}.")
        checks = self.judges.to_dict("index")
        if wrong := [name for name in enough.index if checks.get(name, {}).get("trust") == "no"]:
            sentences.append(f"Do not trust {listed(wrong)} to rank as people do.")
        return Note(" ".join(sentences), code="agreement", agreement=enough["agreement"].to_dict())

    @property
    def _remarks(self) -> list[Note]:
        checks = (
            Note(" ".join([row["answer"], *row["reasons"].values()]), code="judge_check")
            for row in self.judges.to_dict("records")
        )
        return [*checks, *self.notes]

    def __repr__(self) -> str:
        table = self.table.rename(index=printable).to_string(float_format="{:.3f}".format)
        return "\n\n".join([printable(self.conclusion), table, *map(printable, self._remarks)])

    def _repr_html_(self) -> str:
        return as_html(self.conclusion, [("By rater", self.table)], self._remarks, ".3f")


def _how_often(row: "pd.Series[float]", *, baselines: bool) -> str:
    said = f"{row['agreement']:.0%} of the time ({row['low']:.0%} to {row['high']:.0%})"
    if not baselines:
        return said
    longer = f" and {row['longer']:.0%} by always picking the longer response"
    return f"{said}, against {row['chance']:.0%} by chance{longer * math.isfinite(row['longer'])}"


def agreement(votes: pd.DataFrame, *, confidence_level: float = 0.95) -> Agreement:
    """How often two people give the same vote on an item, and each LLM judge a person's.

    An item is a value of ``item``, or else of ``prompt``, with its two models on either side.
    Votes match if they prefer the same model, or if both are a tie or both-bad. Nobody's vote is
    compared with their own. The intervals allow for repeated voters and prompts.

    Args:
        votes: On one metric. ``llm_judge`` names the judge of each vote that is not a person's.
            Lengths come from ``length_a`` and ``length_b``, or ``response_a`` and ``response_b``.
        confidence_level: Of the intervals.

    Raises:
        RatingsError: The votes or an option cannot be used, or there are several metrics.
    """
    check_frame(votes)
    level = check_inference(votes, None, False, confidence_level, 0, None).confidence_level
    rated, judges, notes = item_votes(votes)
    names = ["people", *(f"{name} (LLM)" if name == "people" else name for name in judges)]
    rows, limits = [], {}
    for name, pairs in zip(names, _vote_pairs(rated, len(judges)), strict=True):
        measures = matches(pairs, level) | alpha(pairs, level) if pairs.n_items else {}
        rows.append(measures | {"items": pairs.n_items, "voters": pairs.n_voters})
        limits[name] = _limits(pairs)
    table = pd.DataFrame(rows, pd.Index(names, name="rater"), list(_COLUMNS))
    notes += _limit_notes(limits) + _judge_notes(table)
    checks, biases = check_judges(votes, judges, table, level)
    return Agreement(table, [*simulated_notes(votes), *notes], judges=checks, biases=biases)


def _vote_pairs(rated: ItemVotes, n_judges: int) -> Iterator[VotePairs]:
    """People beside other people, and then beside each judge."""
    people, n_items = rated.take(rated.judge == PEOPLE), int(rated.item.max(initial=0)) + 1
    for judge in range(PEOPLE, n_judges):
        mutual = judge == PEOPLE
        others = (people if mutual else rated.take(rated.judge == judge)).totals(n_items)
        others = np.maximum(others[people.item] - mutual * people.choice, 0)
        compared = others.sum(axis=1) > 0.5
        yield VotePairs(people.take(compared), others[compared], mutual)


def _limits(pairs: VotePairs) -> set[str]:
    """The keys of the sentences in ``_limit_notes`` that hold for one row of the table."""
    enough = pairs.n_items >= MIN_ITEMS
    holds = {
        "few_items": 0 < pairs.n_items < MIN_ITEMS,
        "few_voters": enough and pairs.n_voters < MIN_CLUSTERS,
        "few_prompts": enough and pairs.n_prompts < MIN_CLUSTERS,
        "unnamed_voters": (pairs.people.voter < 0).any(),
    }
    return {code for code, true in holds.items() if true}


def _limit_notes(limits: dict[str, set[str]]) -> list[Note]:
    few = f"fewer than {MIN_CLUSTERS}"
    sentences = {
        "few_items": f"there are fewer than {MIN_ITEMS} shared items, too few for an interval",
        "few_voters": f"{few} people are compared, so the intervals describe them alone",
        "few_prompts": f"the items are on {few} prompts, so the intervals describe those alone",
        "unnamed_voters": "each vote that names no voter is taken as a different person's, "
        "which overstates agreement if anyone voted twice on an item",
    }
    notes = []
    for code, said in sentences.items():
        if raters := [name for name, codes in limits.items() if code in codes]:
            some = f"For {listed(raters)}, " if len(raters) < len(limits) else ""
            text = some + said if some else said[0].upper() + said[1:]
            notes.append(Note(f"{text}.", code=code, raters=raters))
    return notes


def _judge_notes(table: pd.DataFrame) -> list[Note]:
    notes, items = [], table["items"].iloc[1:]
    if apart := list(items.index[items == 0]):
        said = f"No person voted on an item that was judged by {listed(apart)}."
        notes.append(Note(said, code="judges_without_people", judges=apart))
    return notes
