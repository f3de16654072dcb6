"""One short question to every endpoint, sent just as a battle would send it."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from arena.config import Config, Model
from arena.domain import Reply
from arena.errors import ArenaError
from arena.folder import Folder
from arena.llm.blinding import MAKERS, Blinder
from arena.llm.client import ChatClient
from arena.llm.secrets import read_key
from arena.preflight.findings import PoolSnapshot, PreflightFinding, examples
from arena.store import calls
from arena.store.contestants import enrol
from arena.text import counted

QUESTION = "Who are you?"


def try_endpoints(folder: Folder) -> Iterator[PreflightFinding]:
    if not folder.config.endpoints:
        yield PreflightFinding("ok", "No model has an endpoint to try.")
    ready = {}
    for name, model in folder.config.endpoints.items():
        try:
            read_key(name, model)
        except ArenaError as error:
            yield PreflightFinding("fault", str(error))
        else:
            ready[name] = model
    replies = asyncio.run(_ask(folder.config, ready))
    _record(folder, {name: reply for name, reply in replies.items() if not reply.failed})
    for name, reply in replies.items():
        yield from _judge(name, ready[name], reply)


async def _ask(config: Config, models: dict[str, Model]) -> dict[str, Reply]:
    caller, replies = ChatClient(config.calls), {name: Reply() for name in models}
    messages = [{"role": "user", "content": QUESTION}]
    try:
        await asyncio.gather(*(caller.ask(n, models[n], messages, replies[n]) for n in models))
    finally:
        await caller.aclose()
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


def _judge(name: str, model: Model, reply: Reply) -> Iterator[PreflightFinding]:
    if reply.failed:
        yield PreflightFinding(
            "fault",
            f"'{name}' gave no answer at {model.base_url} ({reply.error}). "
            "Check the server, and this model's base_url, model, key and params.",
        )
        return
    served = f", served by {reply.served_by}" if reply.served_by else ""
    yield PreflightFinding("ok", f"'{name}' answered in {reply.seconds:.1f} s{served}.")
    if reply.status == "truncated":
        yield PreflightFinding(
            "warning", f"'{name}' was cut off even on '{QUESTION}'. Raise max_tokens."
        )
    if reply.estimated:
        yield PreflightFinding(
            "warning", f"'{name}' reports no usage, so its tokens will be estimates."
        )
    if found := Blinder(name, model).mask(reply.text).found:
        yield PreflightFinding(
            "warning",
            f"'{name}' names itself when asked who it is: {examples(found)}. "
            "Such answers are masked, and their battles set aside.",
        )


def leaks(config: Config, stock: PoolSnapshot) -> Iterator[PreflightFinding]:
    blinders = {one.id: Blinder(one.name, stock.models.get(one.id)) for one in stock.active}
    yield from _in_responses(stock, blinders)
    yield from _around_responses(config, stock, blinders)


def _in_responses(stock: PoolSnapshot, blinders: dict[int, Blinder]) -> Iterator[PreflightFinding]:
    leaking = defaultdict(list)
    for response in stock.dealt:
        blinder = blinders[response.contestant_id]
        if found := [word for text in response.turns for word in blinder.mask(text).found]:
            leaking[response.contestant_id].append((stock.prompts.get(response.prompt_id), found))
    for one in stock.active:
        if named := leaking[one.id]:
            yield PreflightFinding(
                "fault",
                f"'{one.name}' gives itself away in {counted(len(named), 'response')} that voters "
                f"can see, with {examples(word for _, found in named for word in found)}, on "
                f"{examples(prompt or '' for prompt, _ in named)}. "
                "Set those prompts aside with `arena exclude prompt`.",
            )
        if aside := sum(response.contestant_id == one.id for response in stock.unblind):
            yield PreflightFinding(
                "warning",
                f"'{one.name}' has {counted(aside, 'response')} kept from voters "
                "for naming the model or its maker.",
            )


def _around_responses(
    config: Config, stock: PoolSnapshot, blinders: dict[int, Blinder]
) -> Iterator[PreflightFinding]:
    """These tell a voter who competes, though not on which side."""
    families = _families(config, stock)

    def named_in(text: str) -> list[str]:
        masked = [word for blinder in blinders.values() for word in blinder.mask(text).found]
        return masked + families.findall(text)

    page = {"The title": config.title, "The question": config.question}
    for name, asked in config.survey.items():
        page[f"The survey question '{name}'"] = "\n".join([asked.question, *asked.choices])
    for place, text in page.items():
        if found := named_in(text):
            yield PreflightFinding(
                "warning", f"{place} names a contestant: {examples(found)}. Reword it."
            )
    if naming := [text for text in stock.prompts.values() if named_in(text)]:
        yield PreflightFinding(
            "warning",
            f"A contestant is named in {counted(len(naming), 'prompt')}: {examples(naming)}. "
            "`arena exclude prompt` sets one aside.",
        )


def _families(config: Config, stock: PoolSnapshot) -> re.Pattern[str]:
    """Words like Llama, which a response may use freely unless it speaks of itself."""
    names = [one.name for one in stock.active] + [m.model or "" for m in config.endpoints.values()]
    own = set(re.findall(r"[^\W\d_]+", " ".join(names).lower()))
    words = [re.escape(word) for maker in MAKERS for word in maker if word.lower() in own]
    return re.compile(rf"\b(?:{'|'.join(words) or '(?!)'})(?![a-z])")


def protocols(stock: PoolSnapshot) -> Iterator[PreflightFinding]:
    known = {one.name: one.protocol for one in stock.active if one.protocol}
    yield from _differences("System prompts differ", {n: p["system"] for n, p in known.items()})
    for key in sorted({key for protocol in known.values() for key in protocol["params"]}):
        values = {name: protocol["params"].get(key, "") for name, protocol in known.items()}
        yield from _differences(f"The parameter {key} differs", values)
    if unknown := [one.name for one in stock.active if one.protocol is None]:
        yield PreflightFinding(
            "warning",
            f"The system prompt and parameters of {examples(unknown)} are unknown, since they "
            "were only imported. Make sure that all were asked alike.",
        )
    for one in stock.contestants:
        if one.retired and (model := stock.models.get(one.id)) and not model.retired:
            yield PreflightFinding(
                "warning",
                f"'{one.name}' is superseded: its model, system prompt or parameters have changed. "
                "It keeps its votes and gets no more. Undo the change to bring it back.",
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
        yield PreflightFinding(
            "warning", f"{what}: {'; '.join(groups)}. Votes will judge that too."
        )


def _spelled(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
