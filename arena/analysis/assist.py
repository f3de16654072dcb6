"""The LLM judge that assists people's ranking: its votes, and their place in the account."""

from dataclasses import replace

import pandas as pd

from arena.analysis.query import changed_judge_hint, llm_judges
from arena.config import Ranking
from arena.errors import ArenaError
from arena.text import listed
from arena.vote_set import VoteSet, number_of_votes
from ratings.internal import Note

CANNOT_ASSIST = frozenset(
    {"too_few_shared_items", "no_votes_to_assist", "assist_with_weights", "assist_without_people"}
)
"""The codes of refusals after which people's own board can still be shown."""


def judges_beside(votes: VoteSet) -> list[str]:
    """The judges that could assist these votes."""
    if votes.judged is None or votes.frame.empty:
        return []
    return llm_judges(votes.judged)


def with_judges_named(ranking: Ranking, votes: VoteSet) -> Ranking:
    """These settings, with each judge under the name that its votes have."""
    typed = {"assist": ranking.assist, "judges": ranking.judges}
    return ranking.model_copy(update={k: votes.judge_named(v) for k, v in typed.items() if v})


def assisted_by(votes: VoteSet, judge: str | None) -> VoteSet:
    """``votes`` with only that judge's beside them, which are then no longer said to be unused."""
    if judge is None or votes.frame.empty:
        return replace(votes, judged=None)
    if "llm_judge" in votes.frame and votes.frame["llm_judge"].notna().any():
        raise ArenaError(
            "A judge assists a ranking of people's votes alone, and these are not.",
            code="assist_without_people",
            advice="Have people vote on some of its items, and set judges to people.",
        )
    if votes.judged is None or (name := votes.judge_named(judge)) not in judges_beside(votes):
        present = judges_beside(votes)
        known = f"Choose {listed(present)}." if present else "No judge has."
        hint = changed_judge_hint(votes, judge)
        message = f"The LLM judge {judge!r}{hint} has cast no vote to assist these with. {known}"
        raise ArenaError(message, code="no_votes_to_assist", judge=judge, judges=present)
    judged, left_out = votes.judged[votes.judged["llm_judge"] == name], {}
    for reason, number in votes.left_out.items():
        of_judges = isinstance(reason, Note) and reason.code == "llm_judged"
        if (rest := number - of_judges * number_of_votes(judged)) > 0:
            left_out[reason] = rest
    notes = tuple(note for note in votes.notes if note.code != "llm_votes_left_out")
    return replace(votes, judged=judged, left_out=left_out, notes=notes)


def with_judge(people: pd.DataFrame, judged: pd.DataFrame | None) -> pd.DataFrame:
    """One frame of both, with people's columns. ``ratings`` tells the two apart."""
    if judged is None:
        return people
    both = pd.concat([people, judged[judged.columns.intersection(people.columns)]])
    both.attrs = people.attrs
    return both
