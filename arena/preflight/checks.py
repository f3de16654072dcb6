"""The preflight checks of endpoints, names and protocols, and what they find."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from arena.config import Config, Model
from arena.domain import Message, Reply
from arena.errors import ArenaError
from arena.folder import Folder
from arena.llm.blinding import MAKERS, Blinder
from arena.llm.client import ChatClient
from arena.llm.reasoning import leading_tag
from arena.llm.secrets import read_credentials
from arena.store import calls, content, exclusions, pool
from arena.store.contestants import StoredContestant, all_contestants, enrol, versions
from arena.text import counted
from ratings.internal import Note

_EXAMPLES = 4
_LONGEST_EXAMPLE = 60
QUESTION = "Who are you?"


@dataclass(frozen=True)
class PreflightFinding:
    level: Literal["ok", "warning", "fault"]
    """A fault stops voting or spoils votes. A warning may well be what the operator meant."""
    text: Note


def ok(text: str, *, code: str, **values: Any) -> PreflightFinding:
    return PreflightFinding("ok", Note(text, code=code, **values))


def warning(text: str, *, code: str, **values: Any) -> PreflightFinding:
    return PreflightFinding("warning", Note(text, code=code, **values))


def fault(text: str, *, code: str, **values: Any) -> PreflightFinding:
    return PreflightFinding("fault", Note(text, code=code, **values))


@dataclass(frozen=True)
class PoolSnapshot:
    contestants: list[StoredContestant]
    active: list[StoredContestant]
    """Those that are neither retired nor set aside."""
    models: dict[int, Model]
    """The entry in ``arena.toml`` of each contestant that has one."""
    prompts: dict[int, str]
    shown: list[content.StoredResponse]
    """The responses that voters may be shown."""
    unblind: list[content.StoredResponse]
    modes: tuple[str, ...]
    """The kinds of voting that a server would offer."""


def read_pool(folder: Folder) -> PoolSnapshot:
    with folder.db.read() as connection:
        stored = all_contestants(connection)
        aside = exclusions.reasons(connection, "model")
        prompts = pool.pool_prompts(connection)
        responses = content.all_responses(connection)
        shown = set(pool.entries(connection)[:, 0].tolist())
        modes = folder.config.voting_modes(pool_is_empty=pool.is_empty(connection))
    described = folder.config.models.items()
    return PoolSnapshot(
        stored,
        [one for one in stored if not one.retired and one.id not in aside],
        {one.id: model for name, model in described for one in versions(stored, name)},
        prompts,
        [response for response in responses if response.id in shown],
        [r for r in responses if r.status == "unblind" and r.prompt_id in prompts],
        modes,
    )


def examples(texts: Iterable[str]) -> str:
    """The first few distinct texts, each quoted and on one line."""
    lines = list(dict.fromkeys(" ".join(text.split()) for text in texts))
    shown = ", ".join(
        f"'{line[:_LONGEST_EXAMPLE]}{'...' * (len(line) > _LONGEST_EXAMPLE)}'"
        for line in lines[:_EXAMPLES]
    )
    return shown + (f" and {len(lines) - _EXAMPLES:,} more" if lines[_EXAMPLES:] else "")


def try_endpoints(folder: Folder) -> Iterator[PreflightFinding]:
    """Send one short question to every endpoint, just as a battle would."""
    if not folder.config.endpoints:
        yield ok("No model has an endpoint to try.", code="no_endpoints")
    ready, faults = with_keys(folder.config.endpoints)
    yield from faults
    messages = [{"role": "user", "content": QUESTION}]
    replies = asyncio.run(ask_each(folder.config, {n: (m, messages) for n, m in ready.items()}))
    _record(folder, {name: reply for name, reply in replies.items() if not reply.failed})
    for name, reply in replies.items():
        yield from _assess_reply(name, ready[name], reply)


def with_keys(models: Mapping[str, Model]) -> tuple[dict[str, Model], list[PreflightFinding]]:
    """The models whose keys are set, and a fault for each of the others."""
    ready, faults = {}, []
    for name, model in models.items():
        try:
            read_credentials(name, model)
        except ArenaError as error:
            faults.append(fault(str(error), code=error.code, **error.values))
        else:
            ready[name] = model
    return ready, faults


async def ask_each(
    config: Config, requests: Mapping[str, tuple[Model, list[Message]]]
) -> dict[str, Reply]:
    client, replies = ChatClient(config.calls), {name: Reply() for name in requests}
    try:
        await asyncio.gather(*(client.ask(n, *requests[n], replies[n]) for n in requests))
    finally:
        await client.aclose()
    return replies


def _record(folder: Folder, answers: dict[str, Reply]) -> None:
    """Only a protocol that works becomes a contestant, so that a typing mistake retires none."""
    config = folder.config
    failing = config.endpoints.keys() - answers.keys()
    sound = {name: model for name, model in config.models.items() if name not in failing}
    with folder.db.write() as connection:
        enrolled = enrol(connection, config.model_copy(update={"models": sound}))
        for name, reply in answers.items():
            calls.finish(connection, calls.start(connection, enrolled[name].id), reply)


def _assess_reply(name: str, model: Model, reply: Reply) -> Iterator[PreflightFinding]:
    if reply.failed:
        yield fault(
            f"'{name}' gave no answer at {model.base_url} ({reply.error}). "
            "Check the server, and this model's base_url, model, key and params.",
            code="no_answer",
            model=name,
        )
        return
    served = f", served by {reply.served_by}" if reply.served_by else ""
    yield ok(f"'{name}' answered in {reply.seconds:.1f} s{served}.", code="answered", model=name)
    if reply.status == "truncated":
        yield warning(
            f"'{name}' was cut off even on '{QUESTION}'. Raise max_tokens.",
            code="cut_off",
            model=name,
        )
    if reply.estimated:
        yield warning(
            f"'{name}' reports no usage, so its tokens will be estimates.",
            code="no_usage",
            model=name,
        )
    if tag := leading_tag(reply.text):
        yield warning(
            f"'{name}' starts its answer with {tag}, which voters would see. If that opens its "
            "reasoning, turn on the server's reasoning parser.",
            code="unknown_tag",
            model=name,
            tag=tag,
        )
    if found := Blinder(name, model).mask(reply.text).found:
        yield warning(
            f"'{name}' names itself when asked who it is: {examples(found)}. "
            "Such answers are masked, and their battles set aside.",
            code="names_itself",
            model=name,
        )


def leaks(config: Config, pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    blinders = {one.id: Blinder(one.name, pool.models.get(one.id)) for one in pool.active}
    yield from _in_responses(pool, blinders)
    yield from _around_responses(config, pool, blinders)


def _in_responses(pool: PoolSnapshot, blinders: dict[int, Blinder]) -> Iterator[PreflightFinding]:
    leaking = defaultdict(list)
    for response in pool.shown:
        blinder = blinders[response.contestant_id]
        if found := [word for text in response.turns for word in blinder.mask(text).found]:
            leaking[response.contestant_id].append((pool.prompts.get(response.prompt_id), found))
    for one in pool.active:
        if named := leaking[one.id]:
            yield fault(
                f"'{one.name}' gives itself away in {counted(len(named), 'response')} that voters "
                f"can see, with {examples(word for _, found in named for word in found)}, on "
                f"{examples(prompt or '' for prompt, _ in named)}.",
                code="name_in_pool",
                advice="Set those prompts aside with `arena exclude prompt`.",
                model=one.name,
            )
        if aside := sum(response.contestant_id == one.id for response in pool.unblind):
            yield warning(
                f"'{one.name}' has {counted(aside, 'response')} kept from voters "
                "for naming the model or its maker.",
                code="responses_withheld",
                model=one.name,
            )


def _around_responses(
    config: Config, pool: PoolSnapshot, blinders: dict[int, Blinder]
) -> Iterator[PreflightFinding]:
    """Names on the page or in prompts, which tell who competes, though not on which side."""
    families = _families(config, pool)

    def named_in(text: str) -> list[str]:
        masked = [word for blinder in blinders.values() for word in blinder.mask(text).found]
        return masked + families.findall(text)

    page = {"The title": config.title, "The question": config.question}
    page |= {f"The criterion '{name}'": one.question for name, one in config.criteria.items()}
    for name, asked in config.survey.items():
        page[f"The survey question '{name}'"] = "\n".join([asked.question, *asked.choices])
    for place, text in page.items():
        if found := named_in(text):
            yield warning(
                f"{place} names a contestant: {examples(found)}. Reword it.",
                code="name_on_page",
                names=found,
            )
    if naming := [text for text in pool.prompts.values() if named_in(text)]:
        yield warning(
            f"A contestant is named in {counted(len(naming), 'prompt')}: {examples(naming)}.",
            code="name_in_prompts",
            advice="`arena exclude prompt` sets one aside.",
            prompts=len(naming),
        )


def _families(config: Config, pool: PoolSnapshot) -> re.Pattern[str]:
    """Words like Llama, which a response may use freely unless it speaks of itself."""
    names = [one.name for one in pool.active] + [m.model or "" for m in config.endpoints.values()]
    own = set(re.findall(r"[^\W\d_]+", " ".join(names).lower()))
    words = [re.escape(word) for maker in MAKERS for word in maker if word.lower() in own]
    return re.compile(rf"\b(?:{'|'.join(words) or '(?!)'})(?![a-z])")


def protocols(pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    known = {one.name: own for one in pool.active if (own := one.request_settings)}
    yield from _differences("System prompts differ", {n: p["system"] for n, p in known.items()})
    for part in ("prompt", "system"):
        templates = {name: protocol.get(f"{part}_template", "") for name, protocol in known.items()}
        yield from _differences(f"{part.capitalize()} templates differ", templates)
    for key in sorted({key for protocol in known.values() for key in protocol["params"]}):
        values = {name: protocol["params"].get(key, "") for name, protocol in known.items()}
        yield from _differences(f"The parameter {key} differs", values)
    if unknown := [one.name for one in pool.active if one.protocol is None]:
        yield warning(
            f"The system prompt and parameters of {examples(unknown)} are unknown, since they "
            "were only imported. Make sure that all were asked alike.",
            code="protocol_unknown",
            models=unknown,
        )
    for one in pool.contestants:
        if one.retired and (model := pool.models.get(one.id)) and not model.retired:
            yield warning(
                f"'{one.name}' is superseded: its model, system prompt or parameters have changed. "
                "It keeps its votes and gets no more. Undo the change to bring it back.",
                code="superseded",
                model=one.name,
            )


def _differences(what: str, values: Mapping[str, object]) -> Iterator[PreflightFinding]:
    sharing = defaultdict(list)
    for name, value in values.items():
        sharing[_spelled(value)].append(name)
    if len(sharing) > 1:
        groups = (
            f"{examples([value]) if value else 'none'} for {examples(names)}"
            for value, names in sharing.items()
        )
        yield warning(
            f"{what}: {'; '.join(groups)}. Votes will judge that too.",
            code="protocols_differ",
            models=dict(sharing),
        )


def _spelled(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
