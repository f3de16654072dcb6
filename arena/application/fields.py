"""What an application may send, from Python or as JSON, and the error for anything else."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictStr,
    model_validator,
)

from arena.domain import RECORDED, Outcome
from arena.errors import ArenaError
from arena.files.addresses import address_columns
from arena.files.columns import KNOWN, PARTS, column_name
from arena.files.judges import is_judge_name, marks_judge
from arena.files.options import MAX_CELL_BYTES, MAX_NAME_LENGTH
from arena.text import clean_text, comparable, printable
from ratings.internal import STYLES

MOST_ATTRIBUTES, MOST_TURNS, MOST_RESPONSES = 50, 100, 1_000

_TAKEN = frozenset((*PARTS, *KNOWN, RECORDED, "anony", "simulated", "battle_id", "orders"))
_OF_TEXTS = re.compile(rf"(?:prompt|response)_turn_[0-9]+|(?:{'|'.join(STYLES)})_[ab]")
_FAULTS_SHOWN = 3


def _storable(text: object) -> object:
    return clean_text(text) if isinstance(text, str) else text


def _within_limit(text: str) -> str:
    if len(text.encode()) > MAX_CELL_BYTES:
        raise ValueError(f"it is over the limit of {MAX_CELL_BYTES:,} bytes")
    return text


def _one_line(name: str) -> str:
    if not (name := comparable(name)) or printable(name) != name:
        raise ValueError("give one line of text that is not blank")
    return name


def _spelled(id_: object) -> object:
    return str(id_) if isinstance(id_, Integral | UUID) and not isinstance(id_, bool) else id_


def _judge(name: str) -> str:
    if not is_judge_name(name):
        raise ValueError("give the name of the model that voted, or leave it out if a person did")
    return name


def _free(name: str) -> str:
    if column_name(name) in _TAKEN or _OF_TEXTS.fullmatch(name):
        raise ValueError("the arena has its own use for that name, so choose another")
    if marks_judge(name):
        raise ValueError("name an LLM that voted in llm_judge, and not in an attribute")
    if address_columns([name]):
        raise ValueError("network addresses are not kept, so leave it out")
    return name


_NO_CONTROLS: dict[str, Any] = {"pattern": r"^[^\x00-\x1f\x7f-\x9f]+$"}
_Line = Annotated[
    StrictStr, Field(min_length=1, max_length=MAX_NAME_LENGTH, json_schema_extra=_NO_CONTROLS)
]
Name = Annotated[_Line, AfterValidator(_one_line)]
Id = Annotated[Name, BeforeValidator(_spelled, json_schema_input_type=_Line | int)]
SentText = Annotated[StrictStr, BeforeValidator(_storable), AfterValidator(_within_limit)]
Turns = SentText | Annotated[list[SentText], Field(min_length=1, max_length=MOST_TURNS)]
Strength = Annotated[int, Field(strict=True, ge=1, le=3)]
Attributes = Annotated[
    dict[
        Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$"), AfterValidator(_free)],
        SentText | StrictBool | Annotated[int, Field(strict=True, gt=-1e15, lt=1e15)] | StrictFloat,
    ],
    Field(max_length=MOST_ATTRIBUTES),
]


class Sent(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class SentAnswer(Sent):
    """An answer to the arena's ballot."""

    winner: Outcome | Literal["skip"] | dict[Name, Outcome]
    """In an arena with criteria, an outcome for each, by name."""
    strength: Strength | dict[Name, Strength | None] | None = None
    """On a scale, how much better the winner was: one number, or one for each criterion."""
    reasons: tuple[Name, ...] = ()
    """From those that the arena offers."""
    comment: SentText = ""


class SentVote(SentAnswer):
    """A vote on two responses that the application chose and showed."""

    id: Id
    """Chosen by the sender, and the same in each retry."""
    model_a: Name
    model_b: Name
    winner: Outcome | dict[Name, Outcome]
    """In an arena with criteria, an outcome for each, by name."""
    voter: Id | None = None
    """The application's own id for the person. In a study by invitation, the invitee's name."""
    prompt: Turns | None = None
    """Its text. For a conversation, this and each response are lists with a text for each turn."""
    prompt_id: Id | None = None
    response_a: Turns | None = None
    response_b: Turns | None = None
    blind: StrictBool = True
    """False if the voter could know the models. Such a vote is kept, and never ranked."""
    llm_judge: Annotated[Name, AfterValidator(_judge)] | None = None
    """The model that voted, if no person did."""
    attributes: Attributes = Field(default_factory=dict)
    """Further columns, such as category or held_out."""
    consent: Name | None = None
    """The version of the consent text to which the voter has agreed."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        asked, a, b = map(turns_of, (self.prompt, self.response_a, self.response_b))
        if self.model_a == self.model_b:
            raise ValueError("model_a and model_b are the same; a vote compares two models")
        if self.llm_judge and self.voter:
            raise ValueError("give voter if a person voted and llm_judge if a model did, not both")
        if not all(map(comparable, asked)):
            raise ValueError("prompt is blank; give its text, or leave it out")
        if len(a) != len(b) or (asked and a and len(a) != len(asked)):
            raise ValueError("give both responses or neither, with a text for each turn of prompt")
        return self


class SentResponse(Sent):
    """A response for the pool."""

    prompt: SentText
    model: Name
    response: SentText
    prompt_id: Id | None = None
    attributes: Attributes = Field(default_factory=dict)
    """Further columns, such as category or held_out."""


def turns_of(text: str | list[str] | None) -> list[str]:
    return [text] if isinstance(text, str) else text or []


def invalid_fields(errors: Iterable[Mapping[str, Any]]) -> ArenaError:
    """pydantic's errors as ours: the first for each field, without the value that was sent."""
    faults: dict[str, str] = {}
    for error in errors:
        path = [str(part)[:40] for part in error["loc"] if re.fullmatch(r"[\w ]+", str(part))]
        fault = error["msg"].removeprefix("Value error, ")
        if not any(".".join(path[:length]) in faults for length in range(1, len(path) + 1)):
            faults[".".join(path)] = fault
    said = [f"{field}: {fault}" if field else fault for field, fault in faults.items()]
    fact = f"Nothing was stored. {'. '.join(said[:_FAULTS_SHOWN])}."
    return ArenaError(fact, code="invalid_fields", fields=list(filter(None, faults)))
