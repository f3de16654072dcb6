"""The votes that a report stands on: no more of them than may be handed to a stranger."""

import hashlib
from collections import Counter
from dataclasses import replace

import pandas as pd

from arena.analysis.facets import find_facets
from arena.analysis.filters import find_column
from arena.analysis.fitting import read_cluster
from arena.analysis.pseudonyms import pseudonymous
from arena.analysis.weighting import Population
from arena.config import Ranking
from arena.formats import columns
from arena.formats.writing import csv_bytes
from arena.privacy import with_style_counts
from arena.records import VoteSet
from ratings.internal import STYLES

_CORE = ("model_a", "model_b", "winner", "voter", "prompt", "count")
_CONTEXT = ("time", "seconds", "simulated", "llm_judge")
_STYLE_COUNTS = tuple(f"{name}_{side}" for name in STYLES for side in "ab")
_VOTER_SET_ASIDE = "voter set aside"


def publishable(votes: VoteSet, ranking: Ranking, population: Population) -> VoteSet:
    """Pseudonymous, with only the columns that the fit, the groups and the audit can use."""
    left_out = Counter[str]()
    for reason, number in votes.left_out.items():
        # The operator's reason for setting a voter aside may well say who they are.
        left_out[_VOTER_SET_ASIDE if reason.startswith(_VOTER_SET_ASIDE) else reason] += number
    given = with_style_counts(votes.frame)
    frame = pseudonymous(given)
    names = [*_CORE, *_CONTEXT, *_STYLE_COUNTS, *_attributes(frame)]
    frame = frame[[name for name in frame.columns if name in names]]
    clusters = _clusters(given, ranking)
    for name in _fitted(given, ranking, population):
        if name not in frame:  # a cluster may be an address, and only its sameness matters
            frame[name] = _numbered(given[name]) if name in clusters else given[name]
    return replace(votes, frame=frame, left_out=dict(left_out))


def attribute_names(frame: pd.DataFrame) -> set[str]:
    """The columns whose values a report may print."""
    return {*_attributes(frame), "model_a", "model_b", "winner"}


def without_prompt_texts(frame: pd.DataFrame) -> pd.DataFrame:
    """A file may name prompts by their text, and a number serves the fit as well."""
    return frame.assign(prompt=_numbered(frame["prompt"])) if "prompt" in frame else frame


def data_hash(frame: pd.DataFrame, ranking: Ranking, population: Population) -> str:
    """SHA-256 of all that the fit reads, whatever the file's format and the ids in it."""
    names = [*_CORE, *(_STYLE_COUNTS if ranking.style else ())]
    names += sorted(_fitted(frame, ranking, population))
    ids = {"voter", "prompt", *_clusters(frame, ranking)}
    used = {
        name: _numbered(frame[name]) if name in ids else frame[name]
        for name in names
        if name in frame and frame[name].notna().any()
    }
    if "count" in used and (used["count"] == 1).all():
        del used["count"]
    return hashlib.sha256(csv_bytes(pd.DataFrame(used))).hexdigest()


def _attributes(frame: pd.DataFrame) -> list[str]:
    """Those on offer to a visitor, less any that is another name for the voter or the prompt."""
    other_names = {*columns.VOTER, *columns.PROMPT_TEXT}
    return [
        name
        for name in find_facets(frame).by_column
        if name not in other_names and not any(_same(frame, name, of) for of in ("voter", "prompt"))
    ]


def _same(frame: pd.DataFrame, name: str, other: str) -> bool:
    return other in frame and _numbered(frame[name]).equals(_numbered(frame[other]))


def _numbered(cells: pd.Series) -> "pd.Series[int]":
    codes = pd.Series(pd.factorize(cells)[0] + 1, index=cells.index, dtype="Int64")
    return codes.mask(codes == 0)


def _clusters(frame: pd.DataFrame, ranking: Ranking) -> list[str]:
    cluster = read_cluster(ranking.cluster)
    return [name for name in cluster if name in frame] if isinstance(cluster, list) else []


def _fitted(frame: pd.DataFrame, ranking: Ranking, population: Population) -> list[str]:
    """The columns that the settings name."""
    named = [*ranking.controls, *filter(None, [ranking.weights]), *population]
    if frame.empty or ranking.method != "bt":
        named = []
    return [*(find_column(frame, n, "for the fit") for n in named), *_clusters(frame, ranking)]
