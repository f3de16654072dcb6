"""The judge's correction to people's ratings, with its weight tuned (PPI++).

Within each pair of models, the judge's mean score on all its items, less that on the items that
people voted on, shows how lucky people's draw of items was. Its expectation is zero whatever the
judge prefers, so it can take noise out of the ratings and cannot put bias in (Angelopoulos, Duchi
and Zrnic, 2023). Taking pairs one by one lets people's pairs be aimed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from ratings._assist.judged_items import MIN_SHARED, JudgedItems, judged_items, shared_codes
from ratings._data.design import Design
from ratings._data.encode import Votes
from ratings._errors import RatingsError
from ratings._inference.clusters import MIN_CLUSTERS, Clustering
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance, PooledVariance
from ratings._inference.joint_covariance import Scores, joint_covariance, mapped, vote_scores
from ratings._inference.pooled_variance import balanced_taste_variance
from ratings._likelihood.fit import Fit
from ratings._note import Note
from ratings._scale import Floats, Ints
from ratings._text import counted, listed

SAMPLE_ALPHA = 0.001  # of the test that people's items are a random sample of the judge's
LEAST_GAIN = 0.01  # for less, people's own board is not changed
CAUTION = 2.0  # a weight counts once its square is this many times its own variance


@dataclass(frozen=True)
class Assistance:
    """What a judge changes in a fit. With a ``weight`` of 0 that is nothing."""

    judge: str
    items: JudgedItems
    weight: float = 0.0
    shift: Floats | float = 0.0  # of the parameters
    covariance: Covariance | None = None
    gain: float = 0.0  # the share by which people's study must grow to be as precise
    random_sample: bool = True

    @property
    def notes(self) -> list[Note]:
        judge, items, votes = self.judge, self.items, int(self.items.votes.sum())
        if not self.random_sample:
            effect = (
                "They change nothing: it votes so differently on people's items and on its "
                "others that people's cannot be a random sample."
            )
        elif self.weight:
            effect = f"They are worth {self.gain:.0%} more votes by people."
        elif items.n_shared == len(items.score):
            effect = "They change nothing, as it saw no item that people did not."
        else:
            effect = "They change nothing, as they say too little about people's."
        notes = [
            Note(
                f"People's ranking is assisted by {counted(votes, 'vote')} of the LLM judge "
                f"{judge}, checked on {counted(items.n_shared, 'item')} that both saw. {effect}",
                code="assisted",
                judge=judge,
                votes=votes,
                shared_items=items.n_shared,
                weight=self.weight,
                gain=self.gain,
                random_sample=self.random_sample,
            )
        ]
        if items.unranked:
            said = f"Not ranked, as only the judge has voted on them: {listed(items.unranked)}."
            notes.append(Note(said, code="models_without_people", models=items.unranked))
        return notes

    def require_enough(self) -> None:
        if (shared := self.items.n_shared) < MIN_SHARED:
            raise RatingsError(
                f"The judge {self.judge} cannot assist yet: it and people have both voted on "
                f"{counted(shared, 'item')}, and it takes {MIN_SHARED} to correct it. Have them "
                "vote on more of the same pairs of responses.",
                code="too_few_shared_items",
                judge=self.judge,
                items=shared,
                minimum=MIN_SHARED,
            )


def assistance(
    people: pd.DataFrame, judge: pd.DataFrame, votes: Votes, fit: Fit, plain: Covariance
) -> Assistance:
    """Correct ``fit``, whose covariance is ``plain``, by the votes in the frame ``judge``.

    ``votes`` are encoded from ``people``. They include any ties that the fit drops, since without
    those the items would not be a random sample.
    """
    judge = _on_prompts_spoken_for(people, judge, votes)
    items = judged_items(people, votes, judge)
    found = Assistance(str(judge["llm_judge"].iloc[0]), items)
    if items.n_shared < MIN_SHARED:
        return found
    unshared = np.setdiff1d(np.arange(len(items.score)), items.of_vote)
    count = np.append(votes.count, np.ones(len(unshared)))
    own, correction = _scores(votes, fit, items, unshared)
    by_item, others = _clusterings(people, judge, votes, items, unshared, plain)
    parts = [(fit.influence, own), (fit.influence[:, : len(votes.models)], correction)]
    joint = joint_covariance(parts, count, [*others, *by_item])
    shift, size = parts[1][0] @ (count @ correction), len(fit.params)
    # Several people's votes on an item share one vote of the judge, so this test must join them.
    each = _grouping("item", np.append(items.of_vote, unshared), items.n_shared)
    errors = joint_covariance(parts[1:], count, by_item or [each]).errors(np.diagonal)
    if errors.p_values(shift)[errors.se > 1e-9].min(initial=1) * size < SAMPLE_ALPHA:
        return replace(found, random_sample=False)
    weight, doubt = _tuned_weight(fit, joint, by_item, items.n_shared)
    if not weight:
        return found
    mix = np.hstack([np.eye(size), weight * np.eye(size)])
    covariance = mapped(joint, lambda both: mix @ both @ mix.T + doubt * both[size:, size:])
    covariance = _with_safeguards(covariance, fit, plain)
    alone = mapped(joint, lambda both: both[:size, :size])
    alone = replace(alone, floor=plain.floor, pooled=plain.pooled)
    before, after = (one.gaps(len(votes.models)).se ** 2 for one in (alone, covariance))
    gain = float(np.exp(np.log(before[after > 0] / after[after > 0]).mean())) - 1
    if gain < LEAST_GAIN:
        return found
    return replace(found, weight=weight, shift=weight * shift, covariance=covariance, gain=gain)


def _on_prompts_spoken_for(people: pd.DataFrame, judge: pd.DataFrame, votes: Votes) -> pd.DataFrame:
    """A result on very few prompts describes those alone, so the judge's others must stay out."""
    theirs, its = np.split(shared_codes(people, judge, "prompt"), [len(people)])
    prompts = np.unique(theirs[votes.row])
    few = len(prompts) < MIN_CLUSTERS and prompts.min() >= 0
    return judge[kept] if few and (kept := np.isin(its, prompts)).any() else judge


def _scores(votes: Votes, fit: Fit, items: JudgedItems, unshared: Ints) -> tuple[Scores, Scores]:
    """The scores of the fit and of the correction, for people's rows and then unshared items.

    An item counts for its even share of people's votes on its pair, less those that it did get.
    A shared item's count is divided among people's rows, so that the two stay paired.
    """
    size, shared = len(votes.models), items.shared
    got = np.bincount(items.of_vote[shared], votes.count[shared], len(items.score))
    pair = pd.factorize(items.a * size + items.b)[0]
    due = (np.bincount(pair, got) / np.bincount(pair))[pair]
    # Where people nearly always prefer one model, their votes have little noise to take out.
    chance = expit(fit.params[items.a] - fit.params[items.b])
    spread = 2 * np.sqrt(chance * (1 - chance))
    value = (due - got) / np.maximum(got, 1) * items.residual * spread
    item = np.append(items.of_vote, unshared)
    sides = Design(size, items.a, items.b, np.empty((0, len(pair)))).matrix[item.clip(0)]
    correction = sparse.diags_array(value[item] * (item >= 0)) @ sides
    used = np.arange(len(fit.votes.row))
    places = np.searchsorted(votes.row, fit.votes.row), used
    to_rows = sparse.csr_array((np.ones(len(used)), places), (len(item), len(used)))
    return to_rows @ vote_scores(fit), sparse.csr_array(correction)


def _clusterings(
    people: pd.DataFrame,
    judge: pd.DataFrame,
    votes: Votes,
    items: JudgedItems,
    unshared: Ints,
    plain: Covariance,
) -> tuple[list[Clustering], list[Clustering]]:
    """Those that describe items, like the prompt, and those that do not, like the voter.

    The judge's unshared items join the first kind, and stand alone in the second.
    """
    known = {group.name: group for group, _ in plain.clustered}
    by_item: list[Clustering] = []
    others: list[Clustering] = []
    for name in votes.clusters:
        theirs, its = np.split(shared_codes(people, judge, name), [len(people)])
        theirs, its = theirs[votes.row], its[items.row]
        same = ((theirs >= 0) & (theirs == its[items.of_vote]))[items.shared].mean() > 0.5
        codes = np.append(theirs, its[unshared] if same else np.full(len(unshared), -1))
        if name in known:
            (by_item if same else others).append(replace(known[name], codes=codes))
        elif same and (number := len(np.unique(theirs))) >= MIN_CLUSTERS:  # people gave each one
            by_item.append(_grouping(name, codes, number))
    return by_item, others


def _grouping(name: str, codes: Ints, number: int) -> Clustering:
    return Clustering(name, codes, number, float(number))


def _total(fit: Fit, matrix: Floats) -> float:
    """A covariance of ratings as one number, each direction weighted by the votes on it."""
    size = len(fit.component)
    information = fit.information(fit.votes.count)[:size, :size]
    return float((information * matrix[:size, :size]).sum())


def _directions(fit: Fit) -> int:
    return int(len(fit.component) - fit.component.max() - 1)


def _tuned_weight(
    fit: Fit, joint: Covariance, by_item: Sequence[Clustering], n_shared: int
) -> tuple[float, float]:
    """The weight that gives the least variance, shrunk for its own noise, and what that adds."""
    size, matrix, df = len(fit.params), joint.single, float(n_shared)
    if by_item:
        group, matrix = min(joint.clustered[-len(by_item) :], key=lambda one: one[0].effective)
        df = min(df, _directions(fit) * (group.effective - 1))
    own, cross, other = (
        _total(fit, block) for block in (matrix, matrix[:, size:], matrix[size:, size:])
    )
    if cross >= 0 or other < 1e-12:
        return 0.0, 0.0
    weight = -cross / other
    noise = max(own / other - weight**2, 0) / (df - 1)
    kept = max(1 - CAUTION * noise / weight**2, 0)
    most = 2.0 if fit.cut_points else 1.0  # a graded vote's score has twice the range
    return min(kept * weight, most), kept * noise


def _with_safeguards(assisted: Covariance, fit: Fit, plain: Covariance) -> Covariance:
    """With people's floor and pooled tastes, each scaled by what the judge did to its kind."""
    size, votes = len(fit.component), fit.votes
    before, after = plain.single.diagonal(), assisted.single.diagonal()
    scale = np.sqrt(np.divide(after, before, out=np.ones_like(after), where=before > after))
    scale[:size][votes.by_model(votes.count) < MIN_MODEL_VOTES] = 1

    def taste(covariance: Covariance, name: str, loading: Floats) -> float:
        group, matrix = next(one for one in covariance.clustered if one[0].name == name)
        observed = np.array(group.correction * _total(fit, matrix))
        df = _directions(fit) * (group.effective - 1)
        single = _total(fit, covariance.single)
        return float(balanced_taste_variance(observed, single, _total(fit, loading), df)[0])

    pooled = {}
    for name, own in plain.pooled.items():
        ratio = taste(assisted, name, own.loading) / taste(plain, name, own.loading)
        pooled[name] = PooledVariance(ratio * own.taste, ratio**2 * own.doubt, own.loading)
    return replace(assisted, floor=np.outer(scale, scale) * plain.floor, pooled=pooled)
