"""The account of an import."""

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[str, int, int | None], None]
"""Is told the step, how much of it is done, and of how much if that is known."""


def no_progress(_step: str, _done: int, _total: int | None) -> None:
    """The progress of an import that nobody watches."""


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


def seen_before(name: str, earlier_name: str) -> str:
    renamed = "" if earlier_name == name else f" as {earlier_name}"
    return f"{name} was already imported{renamed}; nothing changed."
