"""What is kept of a conversation: its first prompt, and the style of its answers."""

from collections.abc import Iterable
from typing import Any

from arena.formats.foreign.cells import Row, dig, items
from ratings.internal import STYLES, style_counts


def style(side: str, answers: Iterable[Any]) -> Row:
    """Style counts for one side, summed over its turns. Without any text there are none."""
    counts = [style_counts(text) for text in answers if isinstance(text, str)]
    totals = map(sum, zip(*counts, strict=True))
    return {f"{name}_{side}": total for name, total in zip(STYLES, totals, strict=False)}


def said_by(role: str, messages: list[Any]) -> list[str]:
    """The text of each of this role's messages, whether it is one string or a list of parts."""
    contents = (dig(message, "content") for message in messages if dig(message, "role") == role)
    return [text_of(content) for content in contents if content is not None]


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    parts = (part if isinstance(part, str) else dig(part, "text") for part in items(content))
    return "\n".join(part for part in parts if isinstance(part, str))
