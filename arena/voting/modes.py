"""Whether an arena offers pool voting, live voting or both."""

from arena.config import FILE_NAME, Config
from arena.errors import ArenaError
from arena.folder import Folder
from arena.llm.secrets import require_keys
from arena.store import pool
from arena.store.contestants import enrol


def modes_on_offer(folder: Folder) -> tuple[str, ...]:
    """Also brings the contestants into line with ``arena.toml``.

    Live battles cost money, so an arena with a pool offers them only when it is told to.
    """
    config, mode = folder.config, folder.config.voting.mode
    with folder.db.write() as connection:
        enrol(connection, config)
        if mode == "auto":
            mode = "live" if len(config.endpoints) > 1 and pool.is_empty(connection) else "pool"
    if mode == "pool":
        return ("pool",)
    if obstacle := live_obstacle(config):
        raise ArenaError(obstacle)
    require_keys(config.endpoints)
    return ("live",) if mode == "live" else ("pool", "live")


def live_obstacle(config: Config) -> str:
    """Why these settings allow no live battle. It is empty if they do."""
    if len(config.endpoints) > 1:
        return ""
    return (
        f"Live voting needs two models with a base_url, and {FILE_NAME} has "
        f'{len(config.endpoints)}. Add [models.NAME] sections, or set mode = "pool".'
    )
