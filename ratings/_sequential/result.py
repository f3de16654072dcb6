"""``Verdict``: the result of asking whether first place is settled."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from ratings._note import Note
from ratings._notebook import as_html
from ratings._text import printable


@dataclass(frozen=True)
class Verdict:
    """Whether first place is settled.

    Attributes:
        state: ``"decided"`` if one model is best, ``"equivalent"`` if the contenders are within
            the margin of each other and the rest are behind, and otherwise ``"undecided"``.
        sentence: The verdict in plain words.
        best: The best model, if decided.
        contenders: The models that may be best, highest rating first.
        votes_needed: A rough forecast of the further votes; 0 once there is a verdict. None if
            there is nothing to forecast from, or if more of the same votes would not help.
        limit: The column, such as ``"voter"``, that needs new values before more votes can help.
        notes: Cautions to show beside the sentence.
        pick: The model to take if one must be chosen now. None only if there are no votes.
        shortfall: How many points ``pick`` could be behind the true best, at the confidence level:
            0 once it is decided, and infinite while the votes set no bound.
    """

    state: Literal["decided", "equivalent", "undecided"]
    sentence: Note
    best: Hashable | None = None
    contenders: list[Hashable] = field(default_factory=list)
    votes_needed: int | None = None
    limit: str | None = None
    notes: list[Note] = field(default_factory=list)
    pick: Hashable | None = None
    shortfall: float = math.inf

    def __str__(self) -> str:
        return printable(self.sentence)

    def _repr_html_(self) -> str:
        return as_html(self.sentence, [], self.notes)
