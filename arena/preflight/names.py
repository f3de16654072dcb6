"""The preflight check of blinding: models' names in responses, prompts and the voting page."""

import re
from collections import defaultdict
from collections.abc import Iterator

from arena.config import Config
from arena.llm.blinding import MAKERS, Blinder
from arena.preflight.findings import PoolSnapshot, PreflightFinding, examples, fault, warning
from arena.text import counted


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
