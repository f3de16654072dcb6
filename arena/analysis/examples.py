"""Examples: a model's clearest wins and losses, for its page and for the report."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from arena.analysis.battles import BattleSet, ShownBattle
from arena.analysis.head_to_head import outcome_marks, votes_on
from arena.vote_set import vote_counts

_ON_A_PAGE = 2
_CANDIDATES = 50
_QUOTED_TURNS = 2
_QUOTED_CHARACTERS = 700
_QUOTED_LINES = 15
_LAST_WORD = re.compile(r"\s+\S{0,20}\Z")


@dataclass(frozen=True)
class BattleExample:
    """A battle, and how the votes on its prompt between its two models went."""

    battle: ShownBattle
    model: str
    opponent: str
    outcome: str
    """``won`` or ``lost``."""
    agreeing: int
    votes: int
    clipped: bool = False


def clearest_battles(found: BattleSet) -> dict[str, list[BattleExample]]:
    """A few examples of the query's model, by outcome."""
    ranked = _ranked(found.only(found.readable()), found.query.model)
    return {outcome: some[:_ON_A_PAGE] for outcome, some in ranked.items() if some}


def battle_examples(found: BattleSet, models: list[str]) -> list[BattleExample]:
    """A win and a loss of each model, cut short. No two responses are quoted together twice."""
    found, quoted = found.only(found.readable()), dict[frozenset[object], BattleExample]()
    ranked = {model: _ranked(found, model) for model in models}
    for outcome in ("lost", "won"):  # one's worst loss is often another's best win, and says more
        for own in ranked.values():
            if fresh := [one for one in own.get(outcome, ()) if _item(one) not in quoted]:
                quoted[_item(fresh[0])] = fresh[0]
    order = sorted(quoted.values(), key=lambda one: (models.index(one.model), one.outcome != "won"))
    return [_clipped(one) for one in order]


def _ranked(found: BattleSet, model: str) -> dict[str, list[BattleExample]]:
    """A model's most one-sided wins and losses that have texts, each on its own prompt."""
    frame = votes_on(found.votes.frame, model)
    if frame.empty:
        return {}
    marks, count = outcome_marks(frame, model), vote_counts(frame)
    prompt = pd.factorize(frame["prompt"])[0] if "prompt" in frame else np.full(len(frame), -1)
    votes = pd.DataFrame(
        {
            "prompt": np.where(prompt < 0, -1 - frame.index, prompt),
            "opponent": np.where(frame["model_a"] == model, frame["model_b"], frame["model_a"]),
            "won": count * marks["won"],
            "lost": count * marks["lost"],
            "votes": count,
        },
        index=frame.index,
    )
    totals = votes.groupby(["prompt", "opponent"]).transform("sum")
    lead = (totals["won"] - totals["lost"]) / np.sqrt(totals["votes"])
    examples = {}
    for outcome, sign in (("won", 1), ("lost", -1)):
        # Among equals, the newest come first.
        ranked = (sign * lead)[marks[outcome] & (sign * lead > 0)].sort_values(kind="stable")[::-1]
        rows = votes.loc[ranked.index].drop_duplicates("prompt").index.to_numpy()[:_CANDIDATES]
        tallies = totals.loc[rows, [outcome, "votes"]].to_numpy().tolist()
        examples[outcome] = [
            BattleExample(battle, model, str(votes["opponent"][row]), outcome, *tally)
            for row, battle, tally in zip(rows, found.read(rows), tallies, strict=True)
            if battle.exchanges
        ]
    return examples


def _item(example: BattleExample) -> frozenset[object]:
    """Its opening texts and files, on whichever side."""
    first = example.battle.exchanges[0]
    return frozenset((first.prompt, first.response_a, first.response_b, *first.files))


def _clipped(example: BattleExample) -> BattleExample:
    whole = example.battle
    said = tuple(
        replace(
            one,
            prompt=_start(one.prompt),
            response_a=_start(one.response_a),
            response_b=_start(one.response_b),
        )
        for one in whole.exchanges[:_QUOTED_TURNS]
    )
    battle = replace(whole, prompt=_start(whole.prompt), exchanges=said)
    return replace(example, battle=battle, clipped=battle != whole)


def _start(text: str) -> str:
    start = "\n".join(text[:_QUOTED_CHARACTERS].split("\n")[:_QUOTED_LINES])
    return text if start == text else _LAST_WORD.sub("", start) + " …"
