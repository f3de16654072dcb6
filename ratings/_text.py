"""Text helpers: counts and lists in sentences, and escaping for terminals."""

from collections.abc import Iterable

MISSING, OTHER = "(missing)", "(other)"
"""The labels of rows with no value, and of rare values that were pooled."""


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], most: int = 4) -> str:
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} others"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def printable(text: object) -> str:
    """Escape control characters, so that a name cannot send commands to a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
