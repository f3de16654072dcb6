"""A test for intransitivity: cycles of wins, which no single ranking can describe."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from ratings._audit.context import AuditContext, cluster_totals
from ratings._audit.finding import MIN_VOTES, Finding, checked, too_few, unchecked
from ratings._inference.covariance import MAX_DF, Covariance
from ratings._note import Note
from ratings._scale import Floats, Ints

_NAME = "cycles"
_MAX_MODELS = 150  # cycles are listed among the models with the most votes
_MAX_TRIADS = 10


def cycles(context: AuditContext) -> Finding:
    votes, size = context.votes, len(context.votes.models)
    if votes.count.sum() < MIN_VOTES:
        return too_few(_NAME)
    pair, keys = pd.factorize(np.minimum(votes.a, votes.b) * size + np.maximum(votes.a, votes.b))
    fitted = size - context.board.table["component"].nunique()
    if len(keys) <= fitted:
        return unchecked(
            _NAME,
            Note(
                "This check needs three models that have all met each other.",
                code="needs_three_models",
            ),
        )
    p_value = _goodness_of_fit(context, pair, keys, fitted)
    triads, significant = _cyclic_triads(context), p_value < 1 - context.level
    p = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    if not significant:
        sentence = f"Head-to-head results fit a single ranking as well as chance allows ({p})."
        note = Note(sentence, code="single_ranking_fits", p_value=p_value)
        return checked(_NAME, False, note, triads.iloc[:0])
    sentence = f"Head-to-head results stray from a single ranking by more than chance ({p})"
    if triads.empty:
        sentence += ", but no three models form a circle."
        return checked(_NAME, False, Note(sentence, code="lack_of_fit", p_value=p_value), triads)
    first, second, third = triads.iloc[0, :3]
    sentence += (
        f". In the clearest circle, {first} beats {second}, which beats {third}, which beats "
        f"{first}. Read close ranks with their head-to-head record."
    )
    note = Note(sentence, code="cycle", p_value=p_value, models=pd.Index([first, second, third]))
    return checked(_NAME, True, note, triads)


def _goodness_of_fit(context: AuditContext, pair: Ints, keys: Ints, fitted: int) -> float:
    """The p-value of Pearson's goodness-of-fit test, corrected for clusters.

    The statistic is over pairs, and is divided by its clustered mean (Rao and Scott, 1981).
    """
    votes, chance, size = context.votes, context.chance, len(context.votes.models)
    scale = np.sqrt(np.bincount(pair, votes.count * np.maximum(chance * (1 - chance), 1e-9)))
    residual = np.where(votes.a < votes.b, 1, -1) * (votes.score - chance) / scale[pair]
    places = np.tile(np.arange(len(keys)), 2), np.concatenate(np.divmod(keys, size))
    design = sparse.csr_array((np.concatenate([scale, -scale]), places), shape=(len(keys), size))
    inverse = np.linalg.pinv((design.T @ design).toarray(), hermitian=True)

    def unexplained(codes: Ints) -> Floats:
        """The squared totals of clusters, less what a change of ratings would absorb."""
        totals = cluster_totals(codes, pair, residual, votes.count, len(keys))
        scores = totals @ design
        absorbed = ((scores.T @ scores).toarray() * inverse).sum()
        return np.array([totals.data @ totals.data - absorbed])

    n_votes = votes.count.sum()
    single = unexplained(np.full(len(pair), -1)) * n_votes / (n_votes - fitted)
    clustered = [(group, unexplained(group.codes)) for group in context.groups]
    errors = Covariance(single, clustered, np.array([1e-9])).errors(lambda variance: variance)
    statistic = unexplained(np.zeros_like(pair))[0] / errors.se[0] ** 2
    return float(fdtrc(len(keys) - fitted, min(errors.df[0], MAX_DF, n_votes), max(statistic, 0)))


def _cyclic_triads(context: AuditContext) -> pd.DataFrame:
    """Cyclic triads, in which each model beats the next; the clearest weakest link first."""
    votes, size = context.votes, len(context.votes.models)
    cell, shape = votes.a * size + votes.b, (size, size)
    met = np.bincount(cell, votes.count, size**2).reshape(shape)
    lead = np.bincount(cell, votes.count * (votes.score - 0.5), size**2).reshape(shape)
    met, lead = np.maximum(met + met.T, 1), lead - lead.T
    busiest = np.argsort(-met.sum(axis=1), kind="stable")[:_MAX_MODELS]
    z = (lead / np.sqrt(met))[np.ix_(busiest, busiest)]
    weakest = np.minimum(np.minimum(z[:, :, None], z), z.T[:, None, :])
    found = np.argwhere(weakest > 0)
    found = found[found.argmin(axis=1) == 0]  # each cycle once
    order = np.argsort(-weakest[tuple(found.T)], kind="stable")[:_MAX_TRIADS]
    models = busiest[found[order]].T
    names = ("first", "second", "third")
    table = pd.DataFrame({name: votes.models[at] for name, at in zip(names, models, strict=True)})
    links = models, np.roll(models, -1, axis=0)
    for name, share in zip(names, 0.5 + lead[links] / met[links], strict=True):
        table[f"{name}_win_share"] = share
    return table.assign(fewest_votes=met[links].min(axis=0).astype(int))
