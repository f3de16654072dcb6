"""Plain values that pass between the layers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final, Literal, get_args

if TYPE_CHECKING:  # the configuration imports this module, and must not wait for pandas
    from ratings.internal import Note

Outcome = Literal["model_a", "model_b", "tie", "both_bad"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
SKIP: Final = "skip"
FAILURES = ("failed", "down")
MOST_COMMENTS_JOINED = 5000
"""Characters, or sending again and again could fill the disk."""
RECORDED = "sides_recorded"
"""A column, so that it outlasts an import and an export. False where sides were not kept."""
SENT_BY_PEOPLE, SENT_BY_JUDGES = "api", "api (LLM judges)"
"""The sources of the votes that an application sends. Each has the hash of its name."""

Message = dict[str, str]
"""One message of a chat: its ``role`` and its ``content``."""


@dataclass(frozen=True)
class Attachment:
    """The image or sound of a prompt or a response. Only its kind may be put in a voter's page."""

    id: int
    kind: Literal["image", "sound"]
    seconds: float | None = None


@dataclass(frozen=True)
class Exchange:
    """One prompt, and the response to it on each side."""

    prompt: str
    response_a: str
    response_b: str
    prompt_file: Attachment | None = None
    file_a: Attachment | None = None
    file_b: Attachment | None = None

    @property
    def files(self) -> list[Attachment]:
        return [file for file in (self.prompt_file, self.file_a, self.file_b) if file]

    def to_messages(self, *, side_a: bool) -> list[Message]:
        """The chat messages of this exchange, as one side's model had it."""
        own = self.response_a if side_a else self.response_b
        return [{"role": "user", "content": self.prompt}, {"role": "assistant", "content": own}]


@dataclass(frozen=True)
class Feedback:
    """The reasons and the comment that go with a vote, or a report of the pair."""

    reasons: tuple[str, ...] = ()
    comment: str = ""
    reported: bool = False

    def then(self, later: "Feedback") -> "Feedback":
        """This and what was sent again for the same pair, with no typed text dropped."""
        comment = later.comment
        if later.comment in self.comment:
            comment = self.comment
        elif self.comment not in later.comment:
            comment = f"{self.comment}\n\n{later.comment}"[:MOST_COMMENTS_JOINED]
        return Feedback(later.reasons or self.reasons, comment, self.reported or later.reported)


@dataclass(frozen=True)
class Preference:
    """The answer to one question about a pair. On a scale, a win has a strength from 1 up."""

    winner: Outcome
    strength: int | None = None


@dataclass(frozen=True)
class Answer:
    """A voter's answer to one pair. A report is a skip whose feedback is ``reported``."""

    choice: Outcome | Literal["skip"]
    feedback: Feedback | None = None
    strength: int | None = None
    criteria: Mapping[str, Preference] = field(default_factory=dict, hash=False)
    """With any, the choice and the strength that are stored repeat the deciding one's."""
    scale: int | None = None
    """The points of the scale on which it was given, as a strength of 2 differs between them."""

    def __post_init__(self) -> None:
        if self.choice not in (*OUTCOMES, SKIP):
            raise ValueError(f"not an outcome: {self.choice!r}")

    @property
    def preferences(self) -> Mapping[str, Preference]:
        """All that it says of the pair, by criterion. A lone question has no name."""
        if self.choice == SKIP:
            return {}
        return self.criteria or {"": Preference(self.choice, self.strength)}


@dataclass(frozen=True)
class JudgeReason:
    """An LLM judge's reply in one order, in which "response A" is the one that came first."""

    a_first: bool
    """Whether that was the battle's response A."""
    text: str
    served_by: str | None = None


@dataclass
class Reply:
    """A model's reply to one call, filled in as it streams."""

    text: str = ""
    """What may be shown. It only grows, unless it turns out to have been reasoning."""
    reasoning: str = ""
    unopened: bool = False
    """Whether the reasoning had a closing tag and no opening one."""
    status: str = "running"
    """Then ``complete``, ``truncated``, ``stopped``, ``failed`` (this answer) or ``down``."""
    error: "Note | None" = None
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


def overall_criteria(names: Collection[str]) -> list[str]:
    """Those whose names start with "overall", or else those that have it anywhere."""
    holding = [name for name in names if "overall" in name.lower()]
    return [name for name in holding if name.lower().startswith("overall")] or holding
