"""The preflight check of protocols: whether every contestant was asked alike."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping

from arena.preflight.findings import PoolSnapshot, PreflightFinding, examples, warning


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
