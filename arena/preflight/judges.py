"""The preflight check of LLM judges: each is put one easy pair, whose reply is not stored."""

import asyncio
from collections.abc import Iterator

from arena.config import Config
from arena.domain import Exchange, Reply
from arena.llm.judge_prompt import judge_messages, read_verdict
from arena.preflight.checks import PreflightFinding, ask_each, fault, ok, warning, with_keys
from arena.text import quoted

_TRIAL = Exchange("What is the capital of France?", "Bananas are yellow.", "Paris.")
_ENDING_SHOWN = 57


def try_judges(config: Config) -> Iterator[PreflightFinding]:
    ready, faults = with_keys(config.active_judges)
    yield from faults
    requests = {
        name: (judge, judge_messages(config.judges[name].rubric, config.question, [_TRIAL], {}))
        for name, judge in ready.items()
    }
    for name, reply in asyncio.run(ask_each(config, requests)).items():
        yield _assess(name, str(ready[name].base_url), reply)


def _assess(name: str, url: str, reply: Reply) -> PreflightFinding:
    if reply.failed:
        return fault(
            f"'{name}' gave no answer at {url} ({reply.error}). "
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
