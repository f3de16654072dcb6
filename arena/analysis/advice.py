"""Advice: the end of a note or an error that says what to do, in each interface's own terms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from arena.errors import ArenaError
from ratings.internal import Note

Adviser = Callable[[Note | ArenaError], str]
"""Gives an interface's advice for a code and its values, or nothing."""

_Result = TypeVar("_Result", bound=Any)


def advised(result: _Result, adviser: Adviser = lambda _: "") -> _Result:
    """``result``, a dataclass, with the advice in its notes replaced: by default, with none."""
    notes = (note.with_advice(adviser(note)) if note.advice else note for note in result.notes)
    changed: _Result = replace(result, notes=tuple(notes))
    return changed
