"""Which known attributes of voters go with the camps: a permutation test for each."""

import math

import numpy as np
import pandas as pd

from ratings._groups.attribute import Attribute, infer_unit
from ratings._groups.candidates import candidate_attributes
from ratings._groups.grouped_votes import GroupedVotes
from ratings._groups.search import holm
from ratings._scale import Bools, Floats, Ints

_MOST_VOTERS, _MOST_CUTS = 5000, 9
_BATCH, _MOST_BATCHES = 200, 50


def camp_attributes(grouped: GroupedVotes, membership: Floats, camps: list[str]) -> pd.DataFrame:
    """Test each attribute by its group that leans most to a camp; ``membership`` is by voter."""
    rng, voter = grouped.inference.rng, grouped.ids("voter")
    row = np.empty(len(membership), dtype=np.intp)
    row[voter] = np.arange(len(voter))
    chosen = rng.permutation(len(row))[:_MOST_VOTERS]
    tried = {
        attribute.name: groups
        for attribute in candidate_attributes(grouped)[0]
        if infer_unit(grouped, attribute) == "voter"
        and (groups := _groups(attribute, row[chosen], grouped.min_voters))
    }
    if not tried:
        return attribute_table({})
    leaning = _standardised(membership[chosen].T).T
    contrasts = [_standardised(np.array(list(g.values()), dtype=float)) for g in tried.values()]
    observed = [contrast @ leaning for contrast in contrasts]
    # The smallest possible p-value must stay well below the corrected threshold.
    batches = min(max(math.ceil(10 * len(tried) / grouped.alpha / _BATCH), 5), _MOST_BATCHES)
    hits = np.zeros(len(tried))
    for _ in range(batches):
        shuffled = np.hstack([rng.permutation(leaning) for _ in range(_BATCH)])
        for at, contrast in enumerate(contrasts):
            drawn = (contrast @ shuffled).reshape(len(contrast), _BATCH, -1).max(axis=(0, 2))
            hits[at] += np.count_nonzero(drawn >= observed[at].max() - 1e-9)
    p_values, rows = (1 + hits) / (1 + batches * _BATCH), {}
    order = np.lexsort(([-values.max() for values in observed], p_values))
    for at, adjusted in zip(order, holm(p_values[order]), strict=True):
        name = list(tried)[at]
        group, camp = divmod(int(observed[at].argmax()), len(camps))
        rows[name] = list(tried[name])[group], camps[camp], p_values[at], adjusted
    return attribute_table(rows)


def attribute_table(rows: dict[str, tuple[str, str, float, float]]) -> pd.DataFrame:
    columns = ["group", "camp", "p_value", "p_adjusted"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="name"), columns)


def _groups(attribute: Attribute, rows: Ints, min_voters: int) -> dict[str, Bools]:
    """Who is in each group: a category, or either side of a few of a number's cuts."""
    allowed = np.flatnonzero(attribute.allowed).tolist()
    groups = {}
    for cut in allowed[:: math.ceil(len(allowed) / _MOST_CUTS)] if allowed else [None]:
        group, labels = attribute.groups(cut)
        for number, label in enumerate(labels):
            rule = f"{attribute.name} = {label}" if label in attribute.labels else label
            groups[rule] = group[rows] == number
    return {rule: x for rule, x in groups.items() if min(x.sum(), (~x).sum()) >= min_voters}


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean(axis=1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12))
