"""Reweighting votes to a target population, or to one weight for each voter."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

import ratings
from arena.analysis.anonymity import of_voters
from arena.analysis.columns import find_column
from arena.analysis.fit import as_arena_errors
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import MIN_VOTERS, VoteSet, people_by_group

Population = Mapping[str, Mapping[str, float]]
"""For each column, the share that each value should have. An empty value means missing."""

WEIGHT = "population weight"


@dataclass(frozen=True)
class Weighting:
    """Whom a reweighted board speaks for."""

    targets: Population
    shares: Population
    """As achieved."""
    per_voter: bool
    cap: float
    effective_sample_size: float

    @property
    def sentence(self) -> str:
        ways = ["one weight per voter"] if self.per_voter else []
        for column, shares in self.shares.items():
            parts = (f"{share:.0%} {value or 'missing'}" for value, share in shares.items())
            ways.append(f"{column} {', '.join(parts)}")
        size = f"{self.effective_sample_size:,.0f}"
        return f"Reweighted to {'; '.join(ways)}. Effective sample size: {size} votes."


def with_weights(ranking: Ranking, weighting: Weighting | None) -> Ranking:
    """The settings with which to fit votes that ``reweighted`` may have given a weight."""
    return ranking.model_copy(update={"weights": WEIGHT}) if weighting else ranking


def reweighted(
    votes: VoteSet, ranking: Ranking, population: Population
) -> tuple[VoteSet, Weighting]:
    """The votes that carry any weight, with it in the column ``WEIGHT``."""
    if ranking.weights:
        message = "A column of weights cannot be combined with reweighting. Choose one."
        raise ArenaError(message, code="weights_and_reweighting")
    if ranking.reweight and not population:
        raise ArenaError(
            "Reweighting needs target shares.",
            code="no_targets",
            advice="Set them under [population] in arena.toml, "
            "or give --target COL=VALUE:SHARE for each group.",
        )
    targets = {
        find_column(votes.frame, name, "to reweight by"): shares
        for name, shares in population.items()
        if ranking.reweight
    }
    if len(targets) < len(population) and ranking.reweight:
        message = "The targets spell one column in two ways. Use one spelling."
        raise ArenaError(message, code="target_spelled_twice")
    for name, shares in targets.items():
        _require_unfiltered_groups(votes, name, shares)
        if votes.public:
            _require_large_groups(votes, name, shares)
    with as_arena_errors():
        weights = ratings.reweight(
            votes.frame, targets, per_voter=ranking.per_voter, cap=ranking.weight_cap
        )
    facts, values = weights.attrs, weights.to_numpy()
    frame = votes.frame.assign(**{WEIGHT: values})
    votes = replace(votes, frame=frame, notes=(*votes.notes, *facts["notes"]))
    size = facts["effective_sample_size"]
    weighting = Weighting(targets, facts["shares"], ranking.per_voter, ranking.weight_cap, size)
    return votes.keep_only(values > 0, "a target share of 0"), weighting


def _require_unfiltered_groups(votes: VoteSet, name: str, shares: Mapping[str, float]) -> None:
    """Refuse to reweight to groups that the reader's own filter has taken out."""
    wanted = sum(share > 0 for share in shares.values())
    if name in votes.filtered_by and votes.frame[name].nunique(dropna="" not in shares) < wanted:
        raise ArenaError(
            f"The filter on {name} leaves out part of the target population, so the votes cannot "
            "be reweighted to it.",
            code="target_filtered_out",
            advice="Drop that filter, or give --no-reweight.",
            column=name,
        )


def _require_large_groups(votes: VoteSet, name: str, shares: Mapping[str, float]) -> None:
    """Refuse to show readers a reweighted board that would magnify a few people's votes."""
    groups = pd.factorize(votes.frame[name], use_na_sentinel="" not in shares)[0]
    people = people_by_group(votes.frame[groups >= 0], groups[groups >= 0])
    least = MIN_VOTERS if of_voters(votes.frame, name) else votes.min_voters
    wanted = sum(share > 0 for share in shares.values())
    if groups.max() + 1 < wanted or people[people > 0].min(initial=least) < least:
        message = f"Reweighting needs at least {MIN_VOTERS} voters in each group of {name}"
        message += ", among the selected votes." if votes.filtered else "."
        raise ArenaError(message, code="groups_too_small", column=name)
