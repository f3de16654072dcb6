"""The prompts that the gate is about: where the answers are the same, and what no vote covers."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
from scipy.special import betaincinv

from arena.analysis.conditions import passing
from arena.analysis.query import VoteQuery
from arena.analysis.source import VoteSource
from arena.files.columns import column_name
from arena.store import content, frames, pool
from arena.vote_set import vote_counts
from ratings.internal import MIN_CLUSTERS, MIN_PROMPTS

SAME = "same answers"
"""The column that marks a prompt to which the two gave identical answers."""


def pool_of(source: VoteSource, query: VoteQuery, pair: tuple[str, str]) -> pd.DataFrame:
    """A row for each prompt of the pool that either has answered, and that passes the filters."""
    if not source.folder:
        return pd.DataFrame({"prompt": [], SAME: pd.Series(dtype=bool)})
    config, answers = source.config, defaultdict[tuple[int, str], set[object]](set)
    with source.folder.db.read() as connection:
        prompts = frames.prompt_frame(connection, {*map(column_name, config.voting.show)})
        names, asked = content.contestant_names(connection), pool.pool_prompts(connection)
        for one in content.all_responses(connection):
            name = config.aliases.get(stored := names[one.contestant_id], stored)
            if name in pair and one.prompt_id in asked and one.status in ("pool", "unblind"):
                answers[one.prompt_id, name].add((*one.turns, one.media_id))
    prompts = prompts.loc[sorted({prompt for prompt, _ in answers})]
    same = [answers[prompt, pair[0]] == answers[prompt, pair[1]] for prompt in prompts.index]
    prompts = prompts.assign(**{SAME: pd.Series(same, prompts.index, bool)})
    for condition in query.conditions:
        if (column := column_name(condition.column)) in prompts:
            prompts = prompts[passing(prompts[column], condition)]
    return prompts


@dataclass(frozen=True)
class Sameness:
    """How many of the prompts got identical answers. Those are ties, whoever votes."""

    same: int
    prompts: int

    def least_share(self, alpha: float) -> float:
        """The candidate's share of votes if it lost wherever they differ, by Clopper-Pearson."""
        if self.same < MIN_PROMPTS:
            return 0.0
        return float(betaincinv(self.same, self.prompts - self.same + 1, alpha / 2)) / 2

    @staticmethod
    def needed(share: float, alpha: float) -> int:
        """The prompts, all answered alike, that show a ``share`` of under a half."""
        return max(math.ceil(math.log(alpha / 2) / math.log(2 * share)), MIN_PROMPTS)


def uncovered(
    by: str,
    own: pd.DataFrame,
    everyones: pd.DataFrame,
    prompts: pd.DataFrame,
    tested: Collection[str],
) -> tuple[list[str], list[str]]:
    """Values of ``by`` that the votes ``own`` all but miss: those big enough to test, and others.

    The values are those of the pool's ``prompts``, and of ``everyones`` votes on the candidate.
    """
    same = prompts["prompt"][prompts[SAME]]
    if by in prompts and by in everyones and "prompt" in everyones:  # a number may be spelled 1.0
        voted = everyones[by].astype("str").groupby(everyones["prompt"].astype("str")).first()
        values = prompts[by].astype("str")
        spelled = prompts["prompt"].astype("str").map(voted).groupby(values).first().dropna()
        prompts = prompts.assign(**{by: values.map(spelled).fillna(values)})
    if len({*_prompts_by(prompts, by), *_prompts_by(everyones, by)}) < 2 and by not in own:
        return [], []
    if "prompt" in everyones:
        everyones = everyones[~everyones["prompt"].isin(same)]
    sizes = [_prompts_by(part, by) for part in (prompts[~prompts[SAME]], everyones)]
    voted_on, large, small = _prompts_by(own, by), list[str](), list[str]()
    for value in sorted({*sizes[0], *sizes[1]} - {*tested}):
        size = max(one.get(value, 0) for one in sizes)
        if voted_on.get(value, 0) < min(size, MIN_CLUSTERS):
            (large if size >= MIN_CLUSTERS else small).append(value)
    return large, small


def _prompts_by(frame: pd.DataFrame, by: str) -> dict[str, float]:
    """How many prompts each value has. A vote that names none counts as one of its own."""
    if by not in frame or frame.empty:
        return {}
    values, prompts = frame[by].astype("str"), frame.reindex(columns=["prompt"])["prompt"]
    unnamed = (prompts.isna() * vote_counts(frame)).groupby(values).sum()
    return {str(k): n for k, n in (prompts.groupby(values).nunique() + unnamed).items()}
