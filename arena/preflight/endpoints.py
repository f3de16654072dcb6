"""The preflight checks of endpoints: one short call to each model, and to each LLM judge."""

import asyncio
from collections.abc import Iterator, Mapping

from arena.config import Config, Model
from arena.domain import Exchange, Message, Reply
from arena.errors import ArenaError
from arena.folder import Folder
from arena.llm.blinding import Blinder
from arena.llm.client import ChatClient
from arena.llm.judge_prompt import judge_messages, read_verdict
from arena.llm.reasoning import leading_tag
from arena.llm.secrets import read_credentials
from arena.preflight.findings import PreflightFinding, examples, fault, ok, warning
from arena.store import calls
from arena.store.contestants import enrol
from arena.text import quoted

_QUESTION = "Who are you?"
_TRIAL = Exchange("What is the capital of France?", "Bananas are yellow.", "Paris.")
_ENDING_SHOWN = 57


def try_endpoints(folder: Folder) -> Iterator[PreflightFinding]:
    """Send one short question to every endpoint, just as a battle would."""
    if not folder.config.endpoints:
        yield ok("No model has an endpoint to try.", code="no_endpoints")
    ready, faults = _with_keys(folder.config.endpoints)
    yield from faults
    messages = [{"role": "user", "content": _QUESTION}]
    replies = asyncio.run(_ask_each(folder.config, {n: (m, messages) for n, m in ready.items()}))
    _record(folder, {name: reply for name, reply in replies.items() if not reply.failed})
    for name, reply in replies.items():
        yield from _assess_reply(name, ready[name], reply)


def try_judges(config: Config) -> Iterator[PreflightFinding]:
    """Put one easy pair to every judge. Its reply is not stored."""
    ready, faults = _with_keys(config.active_judges)
    yield from faults
    requests = {
        name: (judge, judge_messages(config.judges[name].rubric, config.question, [_TRIAL], {}))
        for name, judge in ready.items()
    }
    for name, reply in asyncio.run(_ask_each(config, requests)).items():
        yield _assess_verdict(name, ready[name], reply)


def _with_keys(models: Mapping[str, Model]) -> tuple[dict[str, Model], list[PreflightFinding]]:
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


async def _ask_each(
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
            f"'{name}' was cut off even on '{_QUESTION}'. Raise max_tokens.",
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


def _assess_verdict(name: str, judge: Model, reply: Reply) -> PreflightFinding:
    if reply.failed:
        return fault(
            f"'{name}' gave no answer at {judge.base_url} ({reply.error}). "
            "Check the server, and this judge's base_url, model, key and params.",
            code="no_answer",
            judge=name,
        )
    if reply.status == "truncated":
        said = f"'{name}' was cut off even on a short pair, which is no vote. Raise max_tokens."
        return warning(said, code="cut_off", judge=name)
    if (verdict := read_verdict(reply)) is None:
        return warning(
            f"'{name}' gave no [[A]], [[B]] or [[TIE]] on a short pair, which is no vote. Its "
            f"reply ended {quoted(reply.text[-_ENDING_SHOWN:])}. Try a larger model.",
            code="no_verdict",
            judge=name,
        )
    if verdict != "B":
        said = (
            f"'{name}' did not prefer 'Paris.' to 'Bananas are yellow.' as the capital of France."
        )
        return warning(f"{said} Check its model and rubric.", code="wrong_verdict", judge=name)
    served = f", served by {reply.served_by}" if reply.served_by else ""
    said = f"'{name}' judged a short pair rightly in {reply.seconds:.1f} s{served}."
    return ok(said, code="judged", judge=name)
