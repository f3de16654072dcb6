"""Plain values that pass between the layers."""

from dataclasses import dataclass

import pandas as pd

OUTCOMES = ("model_a", "model_b", "tie", "both_bad")
FAILURES = ("failed", "down")

Message = dict[str, str]
"""One message of a chat: its ``role`` and its ``content``."""


@dataclass
class Reply:
    """A model's answer, filled in as it streams."""

    text: str = ""
    """What may be shown. It only grows, unless it turns out to have been reasoning."""
    reasoning: str = ""
    unopened: bool = False
    """Whether the reasoning had a closing tag and no opening one."""
    status: str = "running"
    """Then ``complete``, ``truncated``, ``stopped``, ``failed`` (this answer) or ``down``."""
    error: str | None = None
    """For the operator alone. It never holds a key."""
    first_seconds: float | None = None
    seconds: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    cost: float | None = None
    served_by: str | None = None

    @property
    def failed(self) -> bool:
        return self.status in FAILURES


def estimate_tokens(text: str) -> int:
    """A token is about four bytes, for when a server has not counted them."""
    return -(-len(text.encode(errors="replace")) // 4)


RECORDED = "sides_recorded"
"""A column, so that it outlasts an import and an export, and the key in ``attrs`` that it sets."""

# With fewer, pairs could be in name order by chance.
_LEAST_VOTES, _LEAST_MODELS = 100, 5


def in_name_order(model_a: pd.Categorical, model_b: pd.Categorical) -> bool:
    """Whether every pair was sorted by name. The two share their sorted categories."""
    enough = len(model_a) >= _LEAST_VOTES and len(model_a.categories) >= _LEAST_MODELS
    return enough and bool((model_a.codes <= model_b.codes).all())


def mark_sides(frame: pd.DataFrame) -> None:
    """Tell ``ratings`` not to look for a position effect, if any of these votes has no sides."""
    if RECORDED in frame:
        frame.attrs[RECORDED] = not frame[RECORDED].isin(["false"]).any()
