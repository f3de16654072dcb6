"""The schema. A change here needs a migration; a test compares the two.

Times are seconds since the epoch. ``Vote``, ``CriterionVote`` and ``Ruling`` are append-only, so
nothing that can identify a person belongs in them. An exclusion's reason is typed, so it alone can
be erased.
The class names give the tables theirs, so they cannot change.
"""

import hashlib
from typing import Any

from sqlalchemy import JSON, BigInteger, Double, Index, Integer, MetaData, Table, text
from sqlmodel import Field, SQLModel

# Token counts come from outside, and PostgreSQL's plain integer has only 32 bits.
_WIDE: Any = BigInteger().with_variant(Integer, "sqlite")
IS_OPEN = text("state = 'open'")
"""A query must say it in these words, with no parameter, to use the index of open battles."""


class Row(SQLModel):
    """Keeps these tables apart from those of a program that embeds the arena."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )


class Setting(Row, table=True):
    """The signing key, and counters that tell a running server what has changed."""

    key: str = Field(primary_key=True)
    value: str


class Source(Row, table=True):
    """An imported file or frame."""

    id: int | None = Field(default=None, primary_key=True)
    name: str
    sha256: str = Field(unique=True)
    kind: str
    simulated: bool = False
    left_out: dict[str, int] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """How many of its votes were not stored, by reason."""
    created_at: float = Field(sa_type=Double)


class Contestant(Row, table=True):
    """A model under one protocol."""

    id: int | None = Field(default=None, primary_key=True)
    name: str = Field(unique=True)
    protocol: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    retired: bool = False


class Voter(Row, table=True):
    """A browser (``token_hash``) or a person known by an id from elsewhere (``outside_id``)."""

    id: int | None = Field(default=None, primary_key=True)
    token_hash: str | None = Field(default=None, unique=True)
    outside_id: str | None = Field(default=None, unique=True)
    attributes: dict[str, Any] = Field(sa_type=JSON)
    welcomed_at: float | None = Field(default=None, sa_type=Double)
    """When they passed the welcome page, whether or not they answered anything on it."""
    channel: str | None = None
    """``invitation`` or ``prolific``, if they came by one."""
    details: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """What their channel says of them. Only the operator sees it."""
    consented_at: float | None = Field(default=None, sa_type=Double)
    finished_at: float | None = Field(default=None, sa_type=Double)
    revoked_at: float | None = Field(default=None, sa_type=Double)
    forgotten_at: float | None = Field(default=None, sa_type=Double)
    created_at: float = Field(sa_type=Double)
    vote_count: int | None = None
    """How many of their battles are ``voted``. While it is empty, they are counted instead."""
    last_vote_id: int | None = None
    """The latest vote that they cast here, even if it has been undone."""


class MediaFile(Row, table=True):
    """An image or a sound. ``store.media.Media`` explains the columns."""

    id: int | None = Field(default=None, primary_key=True)
    kind: str
    sha256: str = Field(unique=True)
    suffix: str
    width: int | None = None
    height: int | None = None
    seconds: float | None = Field(default=None, sa_type=Double)
    gain: float | None = Field(default=None, sa_type=Double)
    loudness: float | None = Field(default=None, sa_type=Double)


class MediaContent(Row, table=True):
    """The bytes of an image or a sound, kept apart so that no other query reads them."""

    media_id: int = Field(foreign_key="mediafile.id", primary_key=True)
    version: str = Field(primary_key=True)
    """``original`` or ``blind``."""
    content: bytes


class Prompt(Row, table=True):
    """A prompt. One from a votes file has no ``text_key``, and no text if only its id was given."""

    # An id from outside may be a whole text, which is too long for PostgreSQL's usual index.
    __table_args__ = (Index("ix_prompt_outside_id", "outside_id", postgresql_using="hash"),)

    id: int | None = Field(default=None, primary_key=True)
    text_key: str | None = Field(default=None, unique=True)
    outside_id: str | None = None
    text: str | None = None
    follow_ups: list[str] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """The later turns of a conversation that is put to every model alike."""
    attributes: dict[str, Any] = Field(sa_type=JSON)
    media_id: int | None = Field(default=None, foreign_key="mediafile.id")


class Response(Row, table=True):
    """One answer and its style counts. Only those with the status ``pool`` are shown to voters.

    The others are ``live`` (shown in one battle), ``unblind`` (it names its model or maker),
    ``waiting`` (its prompt is known only by an id) and ``imported`` (it came with a vote).
    """

    id: int | None = Field(default=None, primary_key=True)
    prompt_id: int = Field(foreign_key="prompt.id", index=True)
    contestant_id: int = Field(foreign_key="contestant.id")
    source_id: int | None = Field(default=None, foreign_key="source.id")
    text: str
    follow_ups: list[str] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """An answer to each of its prompt's follow-ups. The style counts include them."""
    status: str = "pool"
    length: int
    headers: int
    lists: int
    bold: int
    attributes: dict[str, Any] = Field(sa_type=JSON)
    media_id: int | None = Field(default=None, foreign_key="mediafile.id")


class Battle(Row, table=True):
    """Two contestants on fixed sides, before one voter. An imported battle has no token."""

    __table_args__ = (
        Index("ix_battle_open", "voter_id", "mode", sqlite_where=IS_OPEN, postgresql_where=IS_OPEN),
    )

    id: int | None = Field(default=None, primary_key=True)
    token: str | None = Field(default=None, unique=True)
    voter_id: int | None = Field(default=None, foreign_key="voter.id", index=True)
    prompt_id: int | None = Field(default=None, foreign_key="prompt.id")
    contestant_a_id: int = Field(foreign_key="contestant.id")
    contestant_b_id: int = Field(foreign_key="contestant.id")
    source_id: int | None = Field(default=None, foreign_key="source.id")
    mode: str | None = None
    """``pool`` or ``live``; unknown for most imported votes."""
    state: str = "voted"
    """``open``, ``voted``, ``skipped``, ``failed``, ``undone``, or ``unblind``: voted on, but
    filling no quota. A live battle may also be ``stopped`` before its first responses."""
    revealed: bool = False
    policy: str | None = None
    probability: float | None = Field(default=None, sa_type=Double)
    created_at: float | None = Field(default=None, sa_type=Double)
    attributes: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """An imported vote's other columns. They may describe a person, so they must be erasable."""
    item: str | None = None
    """What an imported battle shares with others on the same two responses."""


class Turn(Row, table=True):
    """Exactly which two responses were shown in one exchange of a battle."""

    battle_id: int = Field(foreign_key="battle.id", primary_key=True)
    number: int = Field(primary_key=True)
    response_a_id: int = Field(foreign_key="response.id")
    response_b_id: int = Field(foreign_key="response.id")


class Call(Row, table=True):
    """One request to a model, with its retries. Outside a battle it has no ``battle_id``."""

    id: int | None = Field(default=None, primary_key=True)
    contestant_id: int = Field(foreign_key="contestant.id", index=True)
    battle_id: int | None = Field(default=None, foreign_key="battle.id", index=True)
    response_id: int | None = Field(default=None, foreign_key="response.id")
    status: str
    """``running``, ``complete``, ``truncated``, ``stopped``, ``failed`` or ``down``."""
    error: str | None = None
    original: str | None = None
    """The answer as the model gave it, where the response differs."""
    reasoning: str | None = None
    unopened: bool = False
    """Whether its reasoning had a closing tag and no opening one."""
    first_seconds: float | None = Field(default=None, sa_type=Double)
    seconds: float | None = Field(default=None, sa_type=Double)
    """While it runs, how long it had run when its process last sent a heartbeat."""
    input_tokens: int = Field(sa_type=_WIDE)
    output_tokens: int = Field(sa_type=_WIDE)
    """While it runs, the number reserved for it."""
    estimated: bool = False
    """Whether we counted the tokens because the server did not."""
    cost: float | None = Field(default=None, sa_type=Double)
    served_by: str | None = None
    created_at: float = Field(sa_type=Double, index=True)
    prompt_id: int | None = None
    """In a battle, the prompt that it was to answer."""
    shown: str | None = None
    """While it runs, the masked text that the voter had been shown at the last heartbeat."""
    stop_requested: bool | None = None
    """Whether the voter has asked, through any process, that it be stopped."""


class Vote(Row, table=True):
    """The one vote of a battle."""

    id: int | None = Field(default=None, primary_key=True)
    battle_id: int = Field(foreign_key="battle.id", unique=True)
    winner: str
    count: int = 1
    time: float | None = Field(default=None, sa_type=Double)
    seconds: float | None = Field(default=None, sa_type=Double)
    strength: int | None = None
    """How much better the winner was, from 1 to 3, where that was asked."""


class CriterionVote(Row, table=True):
    """A vote's answer on one criterion. ``Vote`` repeats that on the deciding criterion."""

    battle_id: int = Field(foreign_key="battle.id", primary_key=True)
    metric: str = Field(primary_key=True)
    winner: str
    strength: int | None = None


class Receipt(Row, table=True):
    """That an application's vote was taken. Its id may name a person, so both are keyed hashes.

    Erasure leaves the key alone, so that a late retry cannot bring the vote back.
    """

    key: str = Field(primary_key=True)
    digest: str | None = None
    """Of all that was sent."""
    battle_id: int | None = Field(default=None, foreign_key="battle.id")


class Judge(Row, table=True):
    """An LLM judge under one protocol. It is the source of its votes."""

    source_id: int = Field(foreign_key="source.id", primary_key=True)
    section: str
    """Its name in ``arena.toml``, which its versions share."""
    name: str = Field(unique=True)
    protocol: dict[str, Any] = Field(sa_type=JSON)


class JudgeReply(Row, table=True):
    """A judge's reply on two of the pool's responses, in one order and on one criterion."""

    source_id: int = Field(foreign_key="judge.source_id", primary_key=True)
    first_id: int = Field(foreign_key="response.id", primary_key=True)
    second_id: int = Field(foreign_key="response.id", primary_key=True)
    metric: str = Field(primary_key=True)
    """Empty in an arena without criteria."""
    verdict: str
    """``A`` for the first response, ``B``, ``TIE``, ``unreadable`` or ``failed``."""
    text: str
    battle_id: int | None = Field(default=None, foreign_key="battle.id", index=True)
    """That of the vote, once both orders have a verdict."""
    input_tokens: int = Field(sa_type=_WIDE)
    output_tokens: int = Field(sa_type=_WIDE)
    cost: float | None = Field(default=None, sa_type=Double)
    served_by: str | None = None
    created_at: float = Field(sa_type=Double)


class Remark(Row, table=True):
    """Feedback: a voter's reasons, comment or report on a battle."""

    id: int | None = Field(default=None, primary_key=True)
    battle_id: int = Field(foreign_key="battle.id", unique=True)
    reasons: list[str] = Field(sa_type=JSON)
    comment: str
    reported: bool = False
    created_at: float = Field(sa_type=Double)


class CheckItem(Row, table=True):
    """An attention check, as put to one voter. It is no battle, so it is never rated."""

    id: int | None = Field(default=None, primary_key=True)
    token: str = Field(unique=True)
    voter_id: int = Field(foreign_key="voter.id", index=True)
    item: dict[str, Any] = Field(sa_type=JSON)
    """Its name and texts, as shown."""
    expected: str
    answer: str | None = None
    seconds: float | None = Field(default=None, sa_type=Double)
    created_at: float = Field(sa_type=Double)
    comment: str | None = None
    reported: bool | None = None


class Ruling(Row, table=True):
    """An exclusion or restoration of a voter, battle, prompt, model or source. The last wins."""

    id: int | None = Field(default=None, primary_key=True)
    kind: str
    target_id: int
    excluded: bool
    reason: str
    created_at: float = Field(sa_type=Double)


def _table(name: str) -> Table:
    return Row.metadata.tables[name]


# Queries use these: Core statements are ten times cheaper than ORM objects.
settings = _table("setting")
sources = _table("source")
contestants = _table("contestant")
voters = _table("voter")
media_files = _table("mediafile")
media_contents = _table("mediacontent")
prompts = _table("prompt")
responses = _table("response")
battles = _table("battle")
turns = _table("turn")
calls = _table("call")
votes = _table("vote")
criterion_votes = _table("criterionvote")
receipts = _table("receipt")
judges = _table("judge")
judge_replies = _table("judgereply")
remarks = _table("remark")
check_items = _table("checkitem")
rulings = _table("ruling")


def text_key(text: str, *follow_ups: str) -> str:
    """A prompt's identity: a hash of its text, whatever its line endings and outer space."""
    if follow_ups:
        text = "\0".join(map(text_key, (text, *follow_ups)))
    return hashlib.sha256(text.replace("\r\n", "\n").strip().encode()).hexdigest()
