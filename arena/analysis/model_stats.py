"""Statistics of each model besides its rating: calls to it, and voters' reasons."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pandas as pd

from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.source import VoteSource
from arena.domain import FAILURES


@dataclass(frozen=True)
class CallStats:
    """Failures, latency and cost. After ``failure_rate``, all are over answers, or else NaN."""

    model: str
    calls: int
    failure_rate: float
    truncation_rate: float
    median_first_seconds: float
    median_seconds: float
    mean_input_tokens: float
    mean_output_tokens: float
    estimated: bool
    mean_cost: float


@dataclass
class ReasonCounts:
    votes: int = 0
    """Those that came with at least one reason."""
    reasons: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Reasons:
    """How often each reason was given when a model won, and when it lost."""

    names: tuple[str, ...]
    """The commonest first."""
    models: dict[str, tuple[ReasonCounts, ReasonCounts]]
    """For each model, in order of name: when it won, and when it lost."""


def call_stats(source: VoteSource, *, public: bool) -> list[CallStats]:
    """``public`` leaves out open battles, or a voter could see whose count just went up."""
    if (calls := source.calls(open_battles=not public)) is None:
        return []
    calls = calls.assign(model=[source.config.aliases.get(name, name) for name in calls["model"]])
    return [_summarise(str(model), own) for model, own in calls.groupby("model")]


def reasons_by_model(source: VoteSource, *, public: bool = False) -> Reasons | None:
    """Over all of people's votes that count and have a winner. None if too few gave a reason."""
    if not (given := {row.battle_id: row.reasons for row in source.reasons()}):
        return None
    votes = select_votes(source, VoteQuery(judges="people", every_metric=True), public=public)
    frame = votes.one_row_each(votes.with_battle_ids().frame)
    frame = frame[frame["battle_id"].isin(given) & frame["winner"].isin(["model_a", "model_b"])]
    if votes.too_few(frame):
        return None
    frame = frame[["battle_id", "model_a", "model_b", "winner"]]
    overall = Counter[str]()
    models = defaultdict[str, tuple[ReasonCounts, ReasonCounts]](
        lambda: (ReasonCounts(), ReasonCounts())
    )
    for battle_id, a, b, outcome in frame.itertuples(index=False):
        winner, loser = (a, b) if outcome == "model_a" else (b, a)
        overall.update(given[battle_id])
        for counts in (models[winner][0], models[loser][1]):
            counts.votes += 1
            counts.reasons.update(given[battle_id])
    names = tuple(sorted(overall, key=lambda name: (-overall[name], name)))
    return Reasons(names, dict(sorted(models.items()))) if names else None


def _summarise(model: str, calls: pd.DataFrame) -> CallStats:
    # A quick refusal or a time-out says nothing of how fast or how dear an answer is.
    answers = calls[~calls["status"].isin(FAILURES)]
    return CallStats(
        model=model,
        calls=len(calls),
        failure_rate=(len(calls) - len(answers)) / len(calls),
        truncation_rate=float((answers["status"] == "truncated").mean()),
        median_first_seconds=float(answers["first_seconds"].dropna().median()),
        median_seconds=float(answers["seconds"].dropna().median()),
        mean_input_tokens=float(answers["input_tokens"].mean()),
        mean_output_tokens=float(answers["output_tokens"].mean()),
        estimated=bool(answers["estimated"].any()),
        mean_cost=float(answers["cost"].mean()),
    )
