"""The whole of ``arena.toml``, and its sections on voting, with defaults and bounds."""

import re
from functools import cached_property
from ipaddress import ip_network
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from arena.config.endpoints import Calls, JudgeName, JudgeSettings, Model
from arena.config.ranking import Ranking
from arena.config.section import ConfigSection, ModelName, Text
from arena.domain import Outcome, overall_criteria
from arena.words import (
    Catalogue,
    arena_catalogue,
    checked_entries,
    checked_language,
    load_catalogue,
)

MOST_REASONS = 12
MOST_CRITERIA = 8


def _distinct(reasons: tuple[str, ...]) -> tuple[str, ...]:
    if len(reasons) > MOST_REASONS:
        raise ValueError(f"list at most {MOST_REASONS} reasons")
    if len({reason.casefold() for reason in reasons}) < len(reasons):
        raise ValueError("a reason is listed twice; remove one")
    return reasons


Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]


class FeedbackSettings(ConfigSection):
    reasons: Annotated[tuple[Reason, ...], AfterValidator(_distinct)] = ()
    comments: bool = False


class CheckItemSettings(ConfigSection):
    prompt: Text
    better: Text | None = None
    worse: Text | None = None
    responses: tuple[Text, Text] | None = None
    press: Outcome | None = None
    """The button that the item's own text tells the voter to press."""
    attributes: dict[str, str] = {}
    """Its own text for each attribute that voters are shown beside a prompt."""

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        given = {key for key in ("better", "worse", "responses", "press") if getattr(self, key)}
        if given not in ({"better", "worse"}, {"responses", "press"}):
            raise ValueError("give it either better and worse, or responses and press")
        if self.better and self.better == self.worse:
            raise ValueError("better and worse are the same text; change one")
        return self


class Checks(ConfigSection):
    rate: float = Field(default=0.1, ge=0, le=1)
    """Check items for each vote."""
    items: dict[str, CheckItemSettings] = {}


def _network(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError('give an address or a network, like "10.0.0.5" or "10.0.0.0/8"') from None


def _host_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", text):
        raise ValueError('give a name alone, with no https:// and no port, like "example.org"')
    return text.lower()


class Guards(ConfigSection):
    votes_per_minute: int = Field(default=120, ge=1)
    """For each voter. Skips, reports and undoing count too."""
    prompts_per_minute: int = Field(default=20, ge=1)
    analyses_per_minute: int = Field(default=60, ge=1)
    new_voters_per_hour: int = Field(default=2000, ge=1)
    """For each address."""
    wrong_secrets_per_hour: int = Field(default=20, ge=1)
    request_bytes: int = Field(default=256_000, ge=10_000)
    upload_bytes: int = Field(default=500_000_000, ge=10_000)
    """For the operator's uploads, both as they are sent and once a zip is unpacked."""
    proxies: tuple[Annotated[str, AfterValidator(_network)], ...] = ("127.0.0.0/8", "::1/128")
    """Whose X-Forwarded headers are believed."""
    hosts: tuple[Annotated[str, AfterValidator(_host_name)], ...] = ()
    """Further names that a server on loopback answers to."""


class Limits(ConfigSection):
    prompt_characters: int = Field(default=4000, ge=1, le=100_000)
    turns: int = Field(default=5, ge=1, le=100)
    battles_per_voter: int = Field(default=50, ge=1)
    tokens_per_day: int = Field(default=2_000_000, ge=1)


class StudySettings(ConfigSection):
    access: Literal["open", "invitation", "prolific"] = "open"
    instructions: str = ""
    consent: str = ""
    quota: int | None = Field(default=None, ge=1)
    """Votes asked of each voter."""
    thanks: str = ""
    show_results: bool = True
    show_battles: bool = False
    """Whether those who see results may also read responses beside their models' names."""
    goal: Literal["ranking", "best"] = "ranking"
    close_when_decided: bool = False
    planned_votes: int | None = Field(default=None, ge=1)
    """The number of counted votes at which the verdict takes its final look."""
    votes_per_item: int = Field(default=1, ge=1, le=100)
    """How many voters are shown the same two responses from the pool."""
    criterion: str | None = None
    """The criterion that the verdict and the aiming follow."""

    @property
    def invited_quota(self) -> int | None:
        """The quota, if only invitees may vote: such a study plans itself, and comes to an end."""
        return self.quota if self.access == "invitation" else None


class Prolific(ConfigSection):
    completion_code: str = Field(default="", pattern=r"^[A-Za-z0-9_-]{0,64}$")
    minutes: float = Field(default=5, gt=0)
    """The study's length as advertised. Under five, one failed check allows a rejection."""


def _attribute_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError("name it in lower-case letters, digits and underscores, like job_role")
    return name


def _choice(value: object) -> object:
    return str(value) if type(value) is int else value


def _quoted_names(aliases: object) -> object:
    if isinstance(aliases, dict) and any(isinstance(new, dict) for new in aliases.values()):
        raise ValueError('put a name with a dot in quotes, like "gpt-3.5" = "small"')
    return aliases


def _resolve_chains(aliases: dict[str, str]) -> dict[str, str]:
    """Follow each chain of aliases to its end."""
    steps = {old: new for old, new in aliases.items() if old != new}
    last: dict[str, str] = {}
    for old in steps:
        chain, name = {old: None}, steps[old]
        while name in steps and name not in last:
            if name in chain:
                circle = " to ".join(map(repr, [*chain, name][-6:]))
                raise ValueError(f"the names go round in a circle, {circle}; remove one line")
            chain[name], name = None, steps[name]
        last |= dict.fromkeys(chain, last.get(name, name))
    return last


Aliases = Annotated[
    dict[ModelName, ModelName], BeforeValidator(_quoted_names), AfterValidator(_resolve_chains)
]
AttributeName = Annotated[str, AfterValidator(_attribute_name)]
Choice = Annotated[str, BeforeValidator(_choice), Field(min_length=1, max_length=80)]


class Voting(ConfigSection):
    mode: Literal["auto", "pool", "live", "both"] = "auto"
    reveal: bool = False
    click_guard_seconds: float = Field(default=0.5, ge=0, le=600)
    link_attributes: tuple[AttributeName, ...] = ()
    scale: Literal[5, 7] | None = None
    """The points of a graded preference. Without it, a vote is a win, a tie or both bad."""
    show: tuple[Text, ...] = ()
    """Attributes of the prompt that voters see beside it."""
    level_loudness: bool = True
    """Whether clips are played at one loudness."""


class Criterion(ConfigSection):
    question: Text


class Question(ConfigSection):
    question: str = ""
    choices: tuple[Choice, ...] = ()
    """Without any, the answer is a number."""
    min: float | None = Field(default=None, allow_inf_nan=False)
    max: float | None = Field(default=None, allow_inf_nan=False)

    @model_validator(mode="after")
    def _bounds_fit(self) -> Self:
        if self.choices and (self.min, self.max) != (None, None):
            raise ValueError("min and max are for a number, so leave out either them or choices")
        if self.min is not None and not self.allows(self.min):
            raise ValueError("min is above max")
        return self

    def allows(self, number: float) -> bool:
        return (self.min is None or number >= self.min) and (self.max is None or number <= self.max)


def _language(typed: str, info: ValidationInfo) -> str:
    # ``words`` is absent if it has a mistake of its own.
    return checked_language(typed, supplied=info.data.get("words") != {})


class Config(ConfigSection):
    title: str = "Arena"
    question: str = load_catalogue()("pair.question")
    words: Annotated[dict[str, Any], AfterValidator(checked_entries)] = {}
    """Entries of the catalogue that this arena overrules or supplies."""
    language: Annotated[str, AfterValidator(_language)] = "en"
    voting: Voting = Voting()
    criteria: dict[AttributeName, Criterion] = {}
    study: StudySettings = StudySettings()
    prolific: Prolific = Prolific()
    feedback: FeedbackSettings = FeedbackSettings()
    checks: Checks = Checks()
    ranking: Ranking = Ranking()
    aliases: Aliases = {}
    survey: dict[AttributeName, Question] = {}
    population: dict[str, dict[str, Annotated[float, Field(ge=0)]]] = {}
    models: dict[ModelName, Model] = {}
    judges: dict[JudgeName, JudgeSettings] = {}
    calls: Calls = Calls()
    limits: Limits = Limits()
    guards: Guards = Guards()

    @model_validator(mode="after")
    def _participants_can_finish(self) -> Self:
        study = self.study
        if study.access == "prolific" and not (study.quota and self.prolific.completion_code):
            raise ValueError(
                'with access = "prolific", set quota under [study] and completion_code under '
                "[prolific], or participants cannot finish"
            )
        return self

    @model_validator(mode="after")
    def _criteria_fit(self) -> Self:
        if len(self.criteria) > MOST_CRITERIA:
            raise ValueError(f"list at most {MOST_CRITERIA} criteria")
        if self.criteria and self.study.criterion not in (None, *self.criteria):
            names = ", ".join(self.criteria)
            raise ValueError(f"set criterion under [study] to one of the criteria: {names}")
        return self

    @model_validator(mode="after")
    def _checks_pass_for_pairs(self) -> Self:
        for name, item in self.checks.items.items() if self.checks.rate else ():
            if self.voting.scale and item.press == "both_bad":
                raise ValueError(
                    f"a scale has no button for both_bad; under [checks.items.{name}], set press "
                    "to model_a, model_b or tie, and reword the item"
                )
            if lacking := [one for one in self.voting.show if one not in item.attributes]:
                raise ValueError(
                    f"voters would know a check item by its lack of {lacking[0]}; under "
                    f'[checks.items.{name}], add attributes = {{ "{lacking[0]}" = "..." }}'
                )
        return self

    @model_validator(mode="after")
    def _asks_in_its_language(self) -> Self:
        if "question" not in self.model_fields_set:
            object.__setattr__(self, "question", self.catalogue("pair.question"))
        return self

    @cached_property
    def catalogue(self) -> Catalogue:
        """The words that voters see."""
        return arena_catalogue(self.language, self.words)

    @property
    def deciding_criterion(self) -> str | None:
        """The criterion named under [study], or else one called overall, or else the first."""
        overall = overall_criteria(self.criteria)
        return self.study.criterion or next(iter([*overall, *self.criteria]), None)

    @property
    def what_decides(self) -> str | None:
        """Of several criteria, which one the verdict follows and how to change that."""
        if len(self.criteria) < 2:
            return None
        name = self.deciding_criterion
        why = "" if self.study.criterion or overall_criteria(self.criteria) else ", as it is first"
        other = next(one for one in reversed(self.criteria) if one != name)
        return (
            f"The criterion '{name}' decides the verdict{why}. For another, set "
            f'criterion = "{other}" under [study] before voting begins.'
        )

    @property
    def endpoints(self) -> dict[str, Model]:
        """The models that may be called."""
        return {name: m for name, m in self.models.items() if m.base_url and not m.retired}

    @property
    def questions(self) -> dict[str, str]:
        """By criterion. The one question of an arena that has no criteria has no name."""
        return {name: one.question for name, one in self.criteria.items()} or {"": self.question}

    @property
    def active_judges(self) -> dict[str, JudgeSettings]:
        return {name: judge for name, judge in self.judges.items() if not judge.retired}

    def voting_modes(self, *, pool_is_empty: bool) -> tuple[Literal["pool", "live"], ...]:
        """The kinds of voting on offer, with ``mode = "auto"`` resolved.

        Live battles cost money, so an arena with a pool offers them only when it is told to.
        """
        mode = self.voting.mode
        if mode == "auto":
            return ("live",) if pool_is_empty and len(self.endpoints) > 1 else ("pool",)
        return ("pool", "live") if mode == "both" else (mode,)
