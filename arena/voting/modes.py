"""Whether an arena offers pool voting, live voting or both."""

from arena.config import FILE_NAME, Config
from arena.errors import ArenaError
from arena.folder import Folder
from arena.llm.secrets import require_keys
from arena.store import pool
from arena.store.contestants import enrol


def modes_on_offer(folder: Folder) -> tuple[str, ...]:
    """The modes to serve, once they are known to work. Also stores the configured contestants."""
    config = folder.config
    with folder.db.write() as connection:
        enrol(connection, config)
        modes = config.voting_modes(pool_is_empty=pool.is_empty(connection))
    if "live" in modes:
        if obstacle := live_obstacle(config):
            raise ArenaError(obstacle, code="too_few_endpoints", endpoints=len(config.endpoints))
        require_keys(config.endpoints)
    return modes


def live_obstacle(config: Config) -> str:
    """Why these settings allow no live battle. It is empty if they do."""
    if len(config.endpoints) > 1:
        return ""
    return (
        f"Live voting needs two models with a base_url, and {FILE_NAME} has "
        f'{len(config.endpoints)}. Add [models.NAME] sections, or set mode = "pool".'
    )
