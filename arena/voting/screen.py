"""What voting tells a voter: the screen, what became of a click, and refusals.

All of it is codes and values. The web layer puts them into words.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from arena.domain import Answer, Exchange
from arena.errors import ArenaError
from arena.voting.eligibility import EndScreen


class Refusal(ArenaError):
    """Something that a voter asked for was not done. Its values never name a model."""

    def __init__(self, code: str, **values: object) -> None:
        super().__init__(code, code=code, advice="", **values)


class VoteStatus(StrEnum):
    """The result of a vote or an undo."""

    SAVED = auto()
    SKIPPED = auto()
    ALREADY_VOTED = auto()
    TOO_SOON = auto()
    UNHEARD = auto()
    """The pair has not been open for long enough to hear its clips."""
    NOT_OPEN = auto()
    UNFINISHED = auto()
    REPORTED = auto()
    UNDONE = auto()
    ALREADY_UNDONE = auto()
    TOO_LATE = auto()
    UNBLIND = auto()
    """A model has given itself away in the open live battle, so a vote would not count."""
    SAVED_UNBLIND = auto()


@dataclass(frozen=True)
class Reveal:
    names: tuple[str, str]
    winner: str
    """Empty where there are several criteria, as each has its own."""


@dataclass(frozen=True)
class VoteScreen:
    """All that a voter may be sent. With no exchanges, there is nothing to vote on."""

    votes_cast: int
    token: str = ""
    exchanges: tuple[Exchange, ...] = ()
    reveal: Reveal | None = None
    status: VoteStatus | None = None
    pool_is_empty: bool = False
    writing: bool = False
    """The last exchange is still arriving."""
    refusal: Refusal | None = None
    draft: str | None = None
    """What the voter's prompt box should now hold, if it is to change."""
    ending: EndScreen | None = None
    undo: str = ""
    """The token of the answer that the voter may take back."""
    was_check: bool = False
    """In place of a reveal, after an attention check has been answered."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Those of the prompt that are shown beside it."""
    undone: Answer | None = None
    """The answer to this pair that the voter has just taken back."""
    listen_seconds: float = 0
    """How much of each clip must be heard before the vote."""
    recorded: bool = field(default=False, compare=False)
    """Whether the answer was stored just now. One that is sent again has the same status."""

    @property
    def written(self) -> int:
        """How many characters the last two responses have."""
        return sum(len(last.response_a) + len(last.response_b) for last in self.exchanges[-1:])
