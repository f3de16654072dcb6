"""The bodies that only the API takes and gives. Their docstrings go into its description."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from arena.application.fields import MOST_RESPONSES, Id, Name, Sent, SentAnswer, SentResponse
from arena.config import Config
from arena.voting.screen import VoteScreen

Side = Literal["a", "b", "prompt"]


class NewResponses(Sent):
    responses: Annotated[list[SentResponse], Field(min_length=1, max_length=MOST_RESPONSES)]


class PairRequest(Sent):
    voter: Id
    """The application's own id for the person. In a study by invitation, the invitee's name."""
    consent: Name | None = None
    """The version of the consent text to which the voter has agreed."""


class PairVote(SentAnswer):
    """A person's vote on the pair that they were dealt."""

    voter: Id


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ImportNote(Body):
    code: str
    text: str


class VoteReceipt(Body):
    id: str
    battle_id: int
    """As in the list of votes, and for `arena exclude battle`."""
    notes: list[ImportNote]
    """Whether a model is new, or its name meant a later version. A retry has none."""


class VoteList(Body):
    votes: list[dict[str, Any]]
    """A row for each vote and criterion. Votes that are set aside are passed over."""
    cursor: int
    """Send it as after, now or later, for the votes that follow."""
    more: bool


class ResponsesAdded(Body):
    added: int
    notes: list[ImportNote]


class PairTurn(Body):
    """Texts as they were given. Show them as text or as Markdown, never as HTML."""

    prompt: str
    response_a: str
    response_b: str


class DealtPair(Body):
    token: str
    turns: list[PairTurn]
    attributes: dict[str, str]
    """To show beside the prompt."""
    media: dict[Side, Literal["image", "sound"]]
    """The sides that have a file."""
    listen_seconds: float
    """How much of each sound must be heard before the vote."""


class BallotRules(Body):
    instructions: str
    question: str
    criteria: dict[str, str]
    """If there are any, these questions replace the one above."""
    scale: int | None
    reasons: list[str]
    comments: bool
    quota: int | None

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(
            instructions=config.study.instructions,
            question=config.question,
            criteria={name: one.question for name, one in config.criteria.items()},
            scale=config.voting.scale,
            reasons=list(config.feedback.reasons),
            comments=config.feedback.comments,
            quota=config.study.quota,
        )


class VoterEnding(Body):
    reason: str
    """Such as finished, exhausted, paused, closed or empty_pool."""
    thanks: str = ""
    completion_code: str = ""


class VoterScreen(Body):
    """What to show the voter now."""

    votes_cast: int
    pair: DealtPair | None
    ballot: BallotRules
    ending: VoterEnding | None
    reveal: list[str] | None
    """After a vote in an arena that reveals: models A and B, or none for a check item."""

    @classmethod
    def of(cls, screen: VoteScreen, ballot: BallotRules) -> Self:
        reveal = list(screen.reveal.names) if screen.reveal else [] if screen.was_check else None
        ending = VoterEnding(reason="empty_pool") if screen.pool_is_empty else None
        if end := screen.ending:
            ending = VoterEnding(reason=end.stop, thanks=end.thanks, completion_code=end.code)
        pair = _pair(screen) if screen.exchanges and reveal is None else None
        return cls(
            votes_cast=screen.votes_cast, pair=pair, ballot=ballot, ending=ending, reveal=reveal
        )


def _pair(screen: VoteScreen) -> DealtPair:
    first = screen.exchanges[0]
    sides: tuple[Side, ...] = "prompt", "a", "b"
    files = zip(sides, (first.prompt_file, first.file_a, first.file_b), strict=True)
    return DealtPair(
        token=screen.token,
        turns=[PairTurn.model_validate(one, from_attributes=True) for one in screen.exchanges],
        attributes=dict(screen.attributes),
        media={side: file.kind for side, file in files if file},
        listen_seconds=screen.listen_seconds,
    )
