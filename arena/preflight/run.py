"""Everything that can be found wrong with an arena before a voter arrives."""

from collections import Counter
from collections.abc import Iterator

from arena.config import FILE_NAME, Config
from arena.errors import StorageError
from arena.folder import Folder
from arena.preflight.checks import leaks, protocols, try_endpoints
from arena.preflight.findings import PoolSnapshot, PreflightFinding, examples, read_pool
from arena.store.engine.database import damage
from arena.text import counted
from arena.voting.modes import live_obstacle


def check(folder: Folder) -> Iterator[tuple[str, list[PreflightFinding]]]:
    """Each topic with its findings, as soon as they are known."""
    config = folder.config
    try:
        with folder.db.read() as connection:
            broken = damage(connection)
    except StorageError as error:  # some damage stops SQLite's own check
        yield "Database", [PreflightFinding("fault", str(error))]
        return
    if broken:
        # Nothing more is written to it, and nothing read from it could be trusted.
        first = next(line for line in broken[0].splitlines() if not line.startswith("***"))
        yield (
            "Database",
            [PreflightFinding("fault", f"It is damaged ({first}). Restore it from a backup.")],
        )
        return
    yield "Database", [PreflightFinding("ok", "The database is sound.")]
    yield "Endpoints", list(try_endpoints(folder))
    stock = read_pool(folder)
    topics = {
        "Configuration": (_configuration(config, stock), f"{FILE_NAME} is valid."),
        "Pool": (_coverage(config, stock), "There is no pool; live battles need none."),
        "Blinding": (leaks(config, stock), "No name found in the pool or on the voting page."),
        "Protocols": (protocols(stock), "No protocols differ."),
    }
    for topic, (findings, all_well) in topics.items():
        yield topic, list(findings) or [PreflightFinding("ok", all_well)]


def _configuration(config: Config, stock: PoolSnapshot) -> Iterator[PreflightFinding]:
    if "live" in stock.modes and (obstacle := live_obstacle(config)):
        yield PreflightFinding("fault", obstacle)
    known = {one.name for one in stock.contestants}
    if idle := [n for n, model in config.models.items() if not model.base_url and n not in known]:
        yield PreflightFinding(
            "warning",
            f"No base_url and no responses for {examples(idle)}. "
            "Add a base_url, or spell the name as your responses do.",
        )


def _coverage(config: Config, stock: PoolSnapshot) -> Iterator[PreflightFinding]:
    answered: dict[int, set[int]] = {one.id: set() for one in stock.active}
    for response in stock.dealt:
        answered[response.contestant_id].add(response.prompt_id)
    answers = Counter(prompt for prompts in answered.values() for prompt in prompts)
    paired = sum(models > 1 for models in answers.values())
    if paired:
        yield PreflightFinding("ok", f"{counted(paired, 'prompt')} can be voted on.")
    elif "pool" in stock.modes:
        yield PreflightFinding(
            "fault",
            "No prompt has responses from two models, so the pool has nothing to vote on. "
            "Add some with `arena import` or `arena generate`.",
        )
    elif stock.prompts:
        yield PreflightFinding(
            "warning", "No prompt has two responses. `arena generate` fills the pool."
        )
    if answers:
        yield from _gaps(stock, answered)


def _gaps(stock: PoolSnapshot, answered: dict[int, set[int]]) -> Iterator[PreflightFinding]:
    for one in stock.active:
        lacking = [text for key, text in stock.prompts.items() if key not in answered[one.id]]
        command = "generate" if one.protocol else "import"
        if not answered[one.id]:
            gap = "has no response in the pool"
        elif lacking:
            total = counted(len(stock.prompts), "prompt")
            gap = f"lacks {len(lacking):,} of {total}: {examples(lacking)}"
        else:
            continue
        yield PreflightFinding("warning", f"'{one.name}' {gap}. `arena {command}` adds responses.")
