"""First place, of which both the verdict and the table speak: making the two say one thing.

Where the verdict puts a model behind the pick, first place rests on the verdict's error rate and
the other ranks on the table's. ``ratings.bradley_terry`` itself knows nothing of the verdict.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import pandas as pd

from arena.vote_set import MIN_VOTERS, VoteSet
from ratings import Leaderboard, Verdict
from ratings.internal import MOST_MODELS, Favourites, Note, voters_rating_first


def with_contenders(table: pd.DataFrame, verdict: Verdict) -> pd.DataFrame:
    """``table``, in which the pick is ahead of every model that the verdict has ruled out.

    The table allows for every pair, so its own test of first place can be the blunter.
    """
    overlaps = table["overlaps"].to_dict()
    if not (behind := set(overlaps[verdict.pick]) - set(verdict.contenders)):
        return table
    for model in behind:
        overlaps[model] = [other for other in overlaps[model] if other != verdict.pick]
    overlaps[verdict.pick] = [other for other in overlaps[verdict.pick] if other not in behind]
    return table.assign(
        rank_best=table["rank_best"] + table.index.isin(behind),
        rank_worst=table["rank_worst"] - len(behind) * (table.index == verdict.pick),
        overlaps=pd.Series(overlaps),
    )


def rivals(table: pd.DataFrame, verdict: Verdict) -> list[Hashable]:
    """The models that neither the table nor the verdict tells apart from the pick."""
    return list(with_contenders(table, verdict)["overlaps"].to_dict()[verdict.pick])


def agreeing(leaderboard: Leaderboard, verdict: Verdict | None) -> Leaderboard:
    """The leaderboard with a decided best model alone in first place, and no contrary advice."""
    if verdict is None:
        return leaderboard
    table = with_contenders(leaderboard.table, verdict) if verdict.best else leaderboard.table
    return replace(leaderboard, table=table, notes=list(_in_line(leaderboard.notes, verdict)))


def burst_warnings(verdict: Verdict) -> list[Note]:
    """What the verdict says of a burst of new voters, if it found one."""
    return [note for note in verdict.notes if note.code == "voter_burst"]


def favourites(votes: VoteSet, leaderboard: Leaderboard, verdict: Verdict) -> Favourites | None:
    """How many people rate the pick first, unless that would be about a few of them."""
    judged = "llm_judge" in votes.frame and votes.frame["llm_judge"].notna().any()
    if judged or len(leaderboard.table) > MOST_MODELS:
        return None
    found = voters_rating_first(votes.frame, verdict.pick)
    return found if found and found.with_ranking >= max(min(MIN_VOTERS, found.voters), 2) else None


def _in_line(notes: Iterable[Note], verdict: Verdict) -> Iterable[Note]:
    """Without a note on what to collect that names something other than what the verdict lacks."""
    for note in notes:
        about_precision = note.code in ("few_votes", "few_clusters")
        if not (about_precision and verdict.limit and note.values.get("noun") != verdict.limit):
            yield note
