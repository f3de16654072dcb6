"""``arena check``: runs every preflight check, with those of the configuration and the pool."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from arena.config import FILE_NAME, Config
from arena.errors import StorageError
from arena.folder import Folder
from arena.preflight.endpoints import try_endpoints, try_judges
from arena.preflight.findings import (
    PoolSnapshot,
    PreflightFinding,
    examples,
    fault,
    ok,
    read_pool,
    warning,
)
from arena.preflight.media import conspicuous_checks, media_leaks
from arena.preflight.names import leaks
from arena.preflight.protocols import protocols
from arena.preflight.shown_attributes import shown_attributes
from arena.store.engine.database import damage
from arena.text import counted
from arena.voting.live.matchmaking import live_obstacle


def check(folder: Folder) -> Iterator[tuple[str, list[PreflightFinding]]]:
    """Each topic with its findings, as soon as they are known."""
    config = folder.config
    try:
        with folder.db.read() as connection:
            broken = damage(connection)
    except StorageError as error:  # some damage stops SQLite's own check
        yield "Database", [fault(str(error), code=error.code)]
        return
    if broken:
        # Nothing more is written to it, and nothing read from it could be trusted.
        text = f"It is damaged ({broken[0]}). Restore it from a backup."
        yield "Database", [fault(text, code="database_damaged", faults=broken)]
        return
    cautions = [warning(str(note), code=note.code) for note in folder.db.cautions()]
    yield "Database", [ok("The database is sound.", code="database_sound"), *cautions]
    yield "Endpoints", list(try_endpoints(folder))
    if config.active_judges:
        yield "Judges", list(try_judges(config))
    pool = read_pool(folder)
    if decides := config.what_decides:
        yield (
            "Criteria",
            [ok(decides, code="deciding_criterion", criterion=config.deciding_criterion)],
        )
    topics = {
        "Configuration": (
            [
                *_configuration(config, pool),
                *shown_attributes(folder, pool),
                *conspicuous_checks(folder, pool),
            ],
            f"{FILE_NAME} is valid.",
        ),
        "Pool": (_coverage(config, pool), "There is no pool; live battles need none."),
        "Blinding": (
            chain(leaks(config, pool), media_leaks(folder, pool)),
            "No name found in the pool or on the voting page.",
        ),
        "Protocols": (protocols(pool), "No protocols differ."),
    }
    for topic, (findings, passed) in topics.items():
        yield topic, list(findings) or [ok(passed, code=f"{topic.lower()}_ok")]


def _configuration(config: Config, pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    if "live" in pool.modes and (obstacle := live_obstacle(config)):
        yield fault(obstacle, code="too_few_endpoints")
    if gaps := config.catalogue.untranslated:
        yield warning(
            f"[words] lacks {len(gaps)} of the entries for '{config.language}', so voters get "
            f"them in English: {examples(gaps)}.",
            code="untranslated_words",
            entries=list(gaps),
        )
    known = {one.name for one in pool.contestants}
    if idle := [n for n, model in config.models.items() if not model.base_url and n not in known]:
        yield warning(
            f"No base_url and no responses for {examples(idle)}. "
            "Add a base_url, or spell the name as your responses do.",
            code="idle_models",
            models=idle,
        )


def _coverage(config: Config, pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    answered: dict[int, set[int]] = {one.id: set() for one in pool.active}
    for response in pool.shown:
        answered[response.contestant_id].add(response.prompt_id)
    answers = Counter(prompt for prompts in answered.values() for prompt in prompts)
    paired = sum(models > 1 for models in answers.values())
    if paired:
        yield ok(f"{counted(paired, 'prompt')} can be voted on.", code="pool_ready", prompts=paired)
    elif "pool" in pool.modes:
        yield fault(
            "No prompt has responses from two models, so the pool has nothing to vote on.",
            code="no_pairs",
            advice="Add some with `arena import` or `arena generate`.",
        )
    elif pool.prompts:
        yield warning(
            "No prompt has two responses.",
            code="no_pairs",
            advice="`arena generate` fills the pool.",
        )
    if answers:
        yield from _gaps(pool, answered)


def _gaps(pool: PoolSnapshot, answered: dict[int, set[int]]) -> Iterator[PreflightFinding]:
    for one in pool.active:
        lacking = [text for key, text in pool.prompts.items() if key not in answered[one.id]]
        command = "arena generate" if one.request_settings else "Arena.generate"
        if not answered[one.id]:
            gap = "has no response in the pool"
        elif lacking:
            total = counted(len(pool.prompts), "prompt")
            gap = f"lacks {len(lacking):,} of {total}: {examples(lacking)}"
        else:
            continue
        yield warning(
            f"'{one.name}' {gap}.",
            code="pool_gap",
            advice=f"`{command if one.protocol else 'arena import'}` adds responses.",
            model=one.name,
            missing=len(lacking),
        )
