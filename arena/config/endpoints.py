"""The settings of model servers: ``[models]``, ``[judges]`` and ``[calls]``."""

import json
import re
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field, model_validator

from arena.config.section import ConfigSection, ModelName, Text

PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}")
"""In a template: the name of an attribute, or ``prompt``. Single braces are text."""
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_RESERVED_PARAMS = ("model", "messages", "stream", "n")
_RESERVED_HEADERS = ("host", "connection", "content-length", "content-type", "transfer-encoding")


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write the whole address, like http://127.0.0.1:11434/v1")
    if parts.username or parts.password:
        raise ValueError("leave the login out of the address; a key goes in api_key_env")
    if any("version" not in name for name, _ in parse_qsl(parts.query, keep_blank_values=True)):
        raise ValueError(
            "only a version, like ?api-version=2024-10-21, may follow the address; "
            "a key goes in api_key_env, and any other value in query_env"
        )
    address = url.strip().partition("?")[0].rstrip("/").removesuffix("/chat/completions")
    return f"{address}?{parts.query}" if parts.query else address


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
        raise ValueError("write the header's name alone, like api-key")
    if name.lower() in _RESERVED_HEADERS:
        raise ValueError("the arena sets that header itself, so leave it out")
    return name


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z]+(_[a-z]+)+", name):
        raise ValueError("give the name of an environment variable, like MY_KEY, not the key")
    return name


def _request_params(params: dict[str, Any]) -> dict[str, Any]:
    if taken := [name for name in _RESERVED_PARAMS if name in params]:
        raise ValueError(f"the arena sets '{taken[0]}' itself, so leave it out")
    if "api_key" in params:
        raise ValueError("put the key in an environment variable, and name that in api_key_env")
    try:
        json.dumps(params, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("use only text, finite numbers, true, false, lists and tables") from None
    return params


def _template(text: str) -> str:
    if text and not PLACEHOLDER.search(text):
        raise ValueError(
            "name what to fill in between double braces, like {{prompt}} or {{source}}"
        )
    return text


Variable = Annotated[str, AfterValidator(_variable)]


class Price(ConfigSection):
    """For a million tokens, in any one currency."""

    input: float = Field(default=0, ge=0)
    output: float = Field(default=0, ge=0)

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Model(ConfigSection):
    base_url: Annotated[str, AfterValidator(_address)] | None = None
    """Without one, the section only describes a model whose responses were imported."""
    model: str | None = None
    """What the server calls it. By default, its name in the arena."""
    api_key_env: Variable | None = None
    headers_env: dict[Annotated[str, AfterValidator(_header_name)], Variable] = {}
    """Further headers, each with the environment variable that holds its value."""
    query_env: dict[Text, Variable] = {}
    """Likewise for the address's query."""
    system: str = ""
    prompt_template: Annotated[str, AfterValidator(_template)] = ""
    """What is sent in place of a prompt, once it is filled in from that prompt's attributes."""
    system_template: Annotated[str, AfterValidator(_template)] = ""
    """Likewise in place of ``system``, which is always sent as it is written."""
    params: Annotated[dict[str, Any], AfterValidator(_request_params)] = {}
    price: Price | None = None
    terms: tuple[Annotated[str, Field(min_length=2, max_length=100)], ...] = ()
    """Further words that would give this model away."""
    retired: bool = False

    @model_validator(mode="after")
    def _has_one_authorization(self) -> Self:
        if self.api_key_env and "authorization" in map(str.lower, self.headers_env):
            raise ValueError("api_key_env and headers_env both set Authorization; remove one")
        return self

    @model_validator(mode="after")
    def _has_one_system_prompt(self) -> Self:
        if self.system and self.system_template:
            raise ValueError("system and system_template both set the system prompt; remove one")
        return self

    @property
    def templates(self) -> dict[str, str]:
        """Those that are set, by their keys."""
        both = {"prompt_template": self.prompt_template, "system_template": self.system_template}
        return {key: text for key, text in both.items() if text}

    @property
    def token_limit(self) -> int | None:
        """The most tokens that ``params`` allow an answer."""
        given = map(self.params.get, TOKEN_LIMITS)
        return next((most for most in given if type(most) is int and most > 0), None)

    def protocol(self, name: str) -> dict[str, Any]:
        """The settings that identify a contestant. The host and the key are no part of it."""
        fixed = {"model": self.model or name, "system": self.system, "params": self.params}
        return fixed | self.templates


def _judge_name(name: str) -> str:
    if name.lower() in ("people", "all"):
        raise ValueError("--judges gives that word a meaning of its own, so choose another name")
    return name


JudgeName = Annotated[ModelName, AfterValidator(_judge_name)]


class JudgeSettings(Model):
    rubric: Text = (
        "You compare two responses to the same prompt, as a careful reader would. Put what is "
        "correct and what the prompt asked for before style. Neither a response's length nor its "
        "place, first or second, is a reason to prefer it."
    )
    """How to judge. The texts, the question and the form of the verdict are added to it."""

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        if not (self.base_url or self.retired):
            raise ValueError("give it a base_url, like http://127.0.0.1:11434/v1")
        if self.templates or PLACEHOLDER.search(self.rubric):
            raise ValueError(
                "a judge takes no template and no {{placeholder}}: it is sent its rubric, then "
                "the prompt, the attributes that show names under [voting], and both responses"
            )
        return self


class Calls(ConfigSection):
    timeout_seconds: float = Field(default=120, gt=0, le=3600)
    retries: int = Field(default=2, ge=0, le=10)
    rest_seconds: float = Field(default=60, ge=0)
