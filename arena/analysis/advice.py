"""Advice: the end of a note or an error that says what to do, in each interface's own terms."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from arena.errors import ArenaError
from ratings.internal import Note

if TYPE_CHECKING:
    from arena.analysis.audit import AuditResult
    from arena.analysis.groups import GroupsResult
    from arena.analysis.leaderboard import RankingResult

Adviser = Callable[[Note | ArenaError], str]
"""Gives an interface's advice for a code and its values, or nothing."""

_Result = TypeVar("_Result", "RankingResult", "GroupsResult", "AuditResult")


def advised(result: _Result, adviser: Adviser = lambda _: "") -> _Result:
    """``result`` with the advice in its notes replaced: by default, with none."""
    notes = (note.with_advice(adviser(note)) if note.advice else note for note in result.notes)
    return replace(result, notes=tuple(notes))
