"""The summary of an import, and its progress callback."""

from collections.abc import Callable
from dataclasses import dataclass

from ratings.internal import Note

Progress = Callable[[str, int, int | None], None]
"""A callback that takes the step, how much of it is done, and the total if that is known."""


def no_progress(_step: str, _done: int, _total: int | None) -> None:
    """The default progress callback, which does nothing."""


@dataclass(frozen=True)
class Imported:
    """What an import added. Whatever was in the arena already is not counted."""

    lines: tuple[str, ...] = ()
    """What was understood, and what cannot be used."""
    prompts: int = 0
    responses: int = 0
    votes: int = 0
    usable_prompts: int = 0
    """After importing prompts or responses, the arena's prompts that two models have answered."""
    unusable_prompts: int = 0
    """And those that fewer have."""


def already_imported(name: str, earlier_name: str) -> Note:
    renamed = "" if earlier_name == name else f" as {earlier_name}"
    fact = f"{name} was already imported{renamed}; nothing changed."
    return Note(fact, code="already_imported", file=name, earlier_file=earlier_name)
