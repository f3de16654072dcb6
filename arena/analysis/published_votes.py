"""The votes as a report publishes them: pseudonymous, with few columns, and with a hash."""

import hashlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from arena.analysis.anonymity import find_facets, pseudonymous, without_rare_values
from arena.analysis.assist import with_judge, with_judges_named
from arena.analysis.columns import find_column
from arena.analysis.metrics import metrics_of
from arena.analysis.reweighting import Population
from arena.config import Ranking
from arena.files import columns
from arena.files.write import csv_bytes
from arena.privacy import hide_held_out, with_style_counts
from arena.vote_set import VoteSet
from ratings.internal import STYLES, Note

_CORE = ("model_a", "model_b", "winner", "voter", "prompt", "count")
_CONTEXT = ("time", "seconds", "simulated", "llm_judge", "sides_recorded", "strength")
_STYLE_COUNTS = tuple(f"{name}_{side}" for name in STYLES for side in "ab")


def publishable(votes: VoteSet, ranking: Ranking, population: Population) -> VoteSet:
    """Pseudonymous, with only the columns that the fit, the groups and the audit can use."""
    left_out = Counter[str]()
    for reason, number in votes.left_out.items():
        # The operator's reason for setting a voter aside may well say who they are.
        private = isinstance(reason, Note) and reason.code == "voter_excluded"
        left_out["voter set aside" if private else reason] += number
    given, judged = with_style_counts(votes.frame), None
    frame = pseudonymous(given)
    names = [*_CORE, *_CONTEXT, *_STYLE_COUNTS, *_attributes(replace(votes, frame=frame))]
    names += ["metric"] if len(metrics_of(frame)) > 1 else []
    published = frame.loc[:, frame.columns.isin(names)]
    frame = without_rare_values(replace(votes, frame=published)).copy(deep=False)
    clusters = _clusters(given, ranking)
    for name in _fitted(given, ranking, population):
        if name not in frame or not frame[name].equals(published[name]):
            # A cluster may be an address, and only its sameness matters.
            frame[name] = _numbered(given[name]) if name in clusters else given[name]
    if votes.judged is not None and ranking.effective().assist:
        frame, judged = _matchable(frame, given, votes.judged, with_judges_named(ranking, votes))
    return replace(votes, frame=frame, left_out=dict(left_out), judged=judged)


def _matchable(
    frame: pd.DataFrame, given: pd.DataFrame, judged: pd.DataFrame, ranking: Ranking
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People's published votes and the assisting judge's, with the ids that match the two."""
    own = judged[judged["llm_judge"] == ranking.assist]
    judged = own if len(own) else judged  # the refusal then names the others
    both = with_judge(given, judged)
    names = both.columns.intersection(["item", *_clusters(given, ranking)]).drop(
        ["voter", "prompt"], errors="ignore"
    )
    ids = {name: _numbered(both[name]) for name in names}
    ids |= {"prompt": hide_held_out(both)["prompt"]} if "prompt" in both else {}
    kept = ["model_a", "model_b", "winner", "count", "metric", *_CONTEXT]
    return frame.assign(**ids), judged[judged.columns.intersection(kept)].assign(**ids)


def without_prompt_texts(frame: pd.DataFrame) -> pd.DataFrame:
    """A file may name prompts by their text, and a number serves the fit as well."""
    return frame.assign(prompt=_numbered(frame["prompt"])) if "prompt" in frame else frame


def data_hash(frame: pd.DataFrame, ranking: Ranking, population: Population) -> str:
    """SHA-256 of all that the fit reads, whatever the file's format and the ids in it."""
    names = [*_CORE, *(_STYLE_COUNTS if ranking.style else ())]
    names += ["strength"] * ranking.effective().graded
    names += ["llm_judge", "item"] * bool(ranking.effective().assist)
    names += sorted(_fitted(frame, ranking, population))
    names += ["metric"] if len(metrics_of(frame)) > 1 else []
    ids = {"voter", "prompt", "item", *_clusters(frame, ranking)}
    used = {
        name: _numbered(frame[name]) if name in ids else frame[name]
        for name in names
        if name in frame and frame[name].notna().any()
    }
    if "count" in used and (used["count"] == 1).all():
        del used["count"]
    return hashlib.sha256(csv_bytes(pd.DataFrame(used))).hexdigest()


def _attributes(votes: VoteSet) -> list[str]:
    """Those on offer to readers, less any that is another name for the voter or the prompt."""
    offered = find_facets(votes).by_column
    return [name for name in offered if not names_voters_or_prompts(votes.frame, name)]


def names_voters_or_prompts(frame: pd.DataFrame, name: str) -> bool:
    return name in {*columns.VOTER, *columns.PROMPT_TEXT} or any(
        other in frame and _numbered(frame[name]).equals(_numbered(frame[other]))
        for other in ("voter", "prompt")
    )


def _numbered(cells: pd.Series) -> "pd.Series[int]":
    codes = pd.factorize(cells.array)[0].astype(np.int64)
    return pd.Series(pd.arrays.IntegerArray(codes + 1, mask=codes < 0), cells.index)


def _clusters(frame: pd.DataFrame, ranking: Ranking) -> list[str]:
    cluster = ranking.clusters
    return [name for name in cluster if name in frame] if isinstance(cluster, list) else []


def _fitted(frame: pd.DataFrame, ranking: Ranking, population: Population) -> list[str]:
    """The columns that the settings name."""
    ranking = ranking.effective()
    named = [*ranking.controls, *filter(None, [ranking.weights]), *population]
    found = [find_column(frame, name, "for the fit") for name in named] if len(frame) else []
    return [*found, *_clusters(frame, ranking)]
