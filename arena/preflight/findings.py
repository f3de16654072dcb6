"""What a preflight check finds, and the snapshot of the pool that most of them read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from arena.config import Model
from arena.folder import Folder
from arena.store import content, exclusions, pool
from arena.store.contestants import StoredContestant, all_contestants, versions
from ratings.internal import Note

_EXAMPLES = 4
_LONGEST_EXAMPLE = 60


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
