"""Counts, lists and quotations as they read in a message."""

import re
from collections.abc import Iterable


def quoted(text: str) -> str:
    """Text from a file, made short and harmless enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str], limit: int = 8) -> str:
    """The first few of some texts from a file, for a message."""
    items = list(texts)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + more


def counted(number: int, noun: str) -> str:
    """As in "1 vote" and "1,200 votes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


# Control characters drive a terminal, and direction overrides reorder the figures beside a name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """``text`` on one line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def storable(text: str) -> str:
    """With no NUL and no half of a character, either of which a direct request may hold."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
