"""How many voters, prompts and votes it takes to resolve a gap."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ratings._clusters import MIN_CLUSTERS
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._notes import simulated_notes
from ratings._plan_words import as_text, conclusion, plan_notes
from ratings._power import MOST, Prospect, Threshold, least, one_look, peeking
from ratings._scale import POINTS
from ratings._simulate import MAX_MODELS, MAX_POINTS
from ratings._validate import bounded, check_frame, check_ties, flag
from ratings._variation import USUAL_TASTES, USUAL_TIES, Spent, assumed, pilot, seen

HEADROOM = 2  # times the fewest prompts, which would need endless votes


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The size of a study, as returned by ``plan``.

    Attributes:
        table: The rows ``one_look`` and ``verdict``. ``votes``, ``voters``, ``hours``, ``pay``
            and ``model_cost`` are on top of what has been spent; ``prompts`` is the whole pool.
            Below ``fewest_prompts`` no number of votes is enough, and where the pool given is
            that small, the row is for one with ``new_prompts`` more. Unknown figures are NaN.
        settings: What the plan assumed or measured, in values that JSON can hold.
        notes: What the plan rests on, and cautions.
    """

    table: pd.DataFrame
    settings: dict[str, Any]
    notes: list[Note]

    @property
    def conclusion(self) -> Note:
        """What to ask for, in plain sentences."""
        return conclusion(self.table, self.settings)

    def __repr__(self) -> str:
        return as_text(self.table, self.settings, self.notes)


def plan(
    votes: pd.DataFrame | None = None,
    *,
    gap: float = 50,
    power: float = 0.8,
    models: int | None = None,
    prompts: int | None = None,
    live: bool = False,
    votes_per_voter: int = 50,
    pairs_per_prompt: float | None = None,
    voter_sd: float | None = None,
    prompt_sd: float | None = None,
    tie_rate: float = USUAL_TIES,
    ties: str = "half",
    confidence_level: float = 0.95,
    seconds_per_vote: float = 45,
    pay_per_hour: float | None = None,
    cost_per_response: float | None = None,
) -> Plan:
    """Size a study in which pairs are drawn evenly, for one look at the end and for a verdict.

    If two models truly lie ``gap`` apart, ``one_look`` is the size at which ``bradley_terry``
    puts the better above the other, and not too close to call, with the chance ``power``.
    ``verdict`` is the size at which ``verdict`` names a best model that leads the second by
    ``gap``, the rest being well behind, with that chance.

    Args:
        votes: The votes so far, if any. The plan then uses their variation and says how many more.
        gap: In points on the board.
        power: The chance of success wanted.
        models: How many compete; by default those in ``votes``, or two.
        prompts: How many the pool holds; by default those in ``votes``, or as many as suit.
        live: Each vote is on a new prompt and two new responses.
        votes_per_voter: What each new voter is asked for.
        pairs_per_prompt: How many pairs one voter can be shown on a prompt; by default all.
        voter_sd: How far one voter's own rating of a model lies from everybody's, as a standard
            deviation in points on the board. By default 50, corrected by ``votes``.
        prompt_sd: The same for one prompt; by default 100, corrected by ``votes``.
        tie_rate: The share of ties and both-bad votes, until ``votes`` can show it.
        ties: As in ``bradley_terry``.
        confidence_level: As in ``bradley_terry``.
        seconds_per_vote: For ``hours``.
        pay_per_hour: For ``pay``.
        cost_per_response: For ``model_cost``, which covers responses yet to be written.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    if votes is not None:
        check_frame(votes)
    cast = None if votes is None else pilot(votes)
    if models is None:
        models = len(cast.models) if cast else 2
    check_ties(ties)
    if flag(live, "live") and prompts is not None:
        raise RatingsError(
            "Live votes bring their own prompts.",
            code="live_with_prompts",
            advice="Leave out prompts, or live.",
        )
    settings: dict[str, Any] = {
        "gap": bounded("gap", gap, 1, 1000),
        "power": bounded("power", power, 0.5, 0.99),
        "confidence_level": bounded("confidence_level", confidence_level, 0.5, 0.999),
        "models": int(bounded("models", models, 2, MAX_MODELS, whole=True)),
        "votes_per_voter": int(bounded("votes_per_voter", votes_per_voter, 1, MOST, whole=True)),
        "seconds_per_vote": bounded("seconds_per_vote", seconds_per_vote, 0, 86_400),
        "pay_per_hour": _optional("pay_per_hour", pay_per_hour, 0, MOST),
        "cost_per_response": _optional("cost_per_response", cost_per_response, 0, MOST),
        "live": bool(live),
        "ties": ties,
    }
    stated = {
        "voter": _optional("voter_sd", voter_sd, 0, MAX_POINTS),
        "prompt": _optional("prompt_sd", prompt_sd, 0, MAX_POINTS),
    }
    tastes = {name: USUAL_TASTES[name] if sd is None else sd for name, sd in stated.items()}
    variation = assumed(gap, models, bounded("tie_rate", tie_rate, 0, 0.95), ties, tastes)
    if cast:
        variation = seen(variation, cast, models, ties, [n for n in stated if stated[n] is None])
    if prompts is not None:
        prompts = int(bounded("prompts", prompts, 1, MOST, whole=True))
    elif not live:
        prompts = variation.spent.get("prompt", Spent()).clusters or None
    pairs = _optional("pairs_per_prompt", pairs_per_prompt, 1, MOST) or math.comb(models, 2)
    settings |= {
        "prompts": prompts,
        "pairs_per_prompt": pairs,
        "votes_so_far": round(variation.votes),
        "tie_rate": variation.tie_rate,
        **{f"{name}_sd": sd for name, sd in variation.tastes.items()},
        "measured": {name: variation.learned.get(name, 0.0) for name in tastes},
        "race": list(variation.race),
    }
    prospect = Prospect(gap / POINTS, variation, settings["votes_per_voter"], pairs)
    rules = {"one_look": one_look, "verdict": peeking}
    rows = {
        n: _row(prospect, rule(models, confidence_level), settings) for n, rule in rules.items()
    }
    table = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="rule"))
    simulated = [] if votes is None else simulated_notes(votes)
    return Plan(table, settings, [*simulated, *plan_notes(table, settings)])


def _optional(name: str, value: float | None, low: float, high: float) -> float | None:
    return None if value is None else bounded(name, value, low, high)


def _row(prospect: Prospect, threshold: Threshold, settings: dict[str, Any]) -> dict[str, float]:
    def enough(more: int, prompts: int | None) -> bool:
        return bool(prospect.power(threshold, more, prompts) >= settings["power"])

    have, fewest = settings["prompts"], None
    prompts, more = have, None
    if have or settings["live"]:
        more = least(lambda number: enough(number, prompts))
    if not settings["live"]:
        fewest = least(lambda number: enough(MOST, number), MIN_CLUSTERS)
        if more is None and fewest:
            # A new pool should also let each voter do all that is asked.
            prompts = max(HEADROOM * fewest, math.ceil(prospect.quota / prospect.pairs_per_prompt))
            more = least(lambda number: enough(number, prompts))
    if more is None:
        raise RatingsError(
            f"A gap of {settings['gap']:g} would take over {MOST:,} votes. Plan for a wider gap.",
            code="gap_too_small",
            gap=settings["gap"],
            limit=MOST,
        )
    each = prospect.per_voter(more, prompts)
    voters = math.ceil(more / each)
    more = voters * each
    new = 0 if prompts is None else prompts - (have or 0)
    hours = more * settings["seconds_per_vote"] / 3600
    responses = 2 * more if prompts is None else new * settings["models"]
    pay, price = settings["pay_per_hour"], settings["cost_per_response"]
    return {
        "votes": more,
        "voters": voters,
        "votes_per_voter": each if more else 0,
        "prompts": prompts or math.nan,
        "new_prompts": new,
        "fewest_prompts": fewest or math.nan,
        "power": prospect.power(threshold, more, prompts),
        "hours": hours,
        "pay": math.nan if pay is None else hours * pay,
        "model_cost": math.nan if price is None else responses * price,
    }
