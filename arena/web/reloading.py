"""Reloading: the site is built afresh when its settings are saved, and swapped in.

A request ends on the site that it began on. Both write to one database, where a battle's token
makes its vote count once, just as between two processes. So nothing waits for a swap.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Lock

from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies import models
from starlette.types import ASGIApp, Receive, Scope, Send

from arena.analysis.arena_votes import ArenaVotes
from arena.background.adaptive_pairs import PairUpdater
from arena.background.results import Results
from arena.config import FILE_NAME, Config, load_config
from arena.errors import ArenaError, StorageError
from arena.rate_limits import RateLimits
from arena.services import Services
from arena.store import pool, settings
from arena.web.middleware.requests import route_path

LOOK_SECONDS = 1.0
"""How often a busy server looks for settings that another process has saved."""

log = logging.getLogger(__name__)


class ReloadingSite:
    """An ASGI application that hands each request to the latest site that ``build`` has made.

    It follows the database's mark of a save, not the file, which an editor may have half written.
    """

    def __init__(self, services: Services, build: Callable[[Services], ASGIApp]) -> None:
        self.services, self._build, self.current = services, build, build(services)
        self._lock, self._looked_at = Lock(), 0.0
        self._last_save: str | None = None
        self._failed: object = None
        self._background: ExitStack | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        now = time.monotonic()
        # The operator is led back to their page after each change, and finds it in effect.
        if route_path(scope) == "/operator" or now - self._looked_at > LOOK_SECONDS:
            self._looked_at = now
            await run_in_threadpool(self._reload_if_changed)
        await self.current(scope, receive, send)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep the latest site's background work going for as long as the block lasts."""
        with ExitStack() as self._background:
            self._restart_background()
            try:
                yield
            finally:
                with self._lock:
                    self._background = None

    def _reload_if_changed(self) -> None:
        with self._lock:
            folder, save, stocked = self.services.folder, self._last_save, False
            try:
                with folder.db.read() as connection:
                    save = settings.get(connection, settings.LAST_SAVE)
                    # Only this mode depends on the pool, whose first responses end live voting.
                    auto = folder.config.voting.mode == "auto" and self.services.pool is None
                    stocked = auto and not pool.is_empty(connection)
                if (save == self._last_save and not stocked) or (save, stocked) == self._failed:
                    return
                saved = save != self._last_save
                config = load_config(folder.path / FILE_NAME) if saved else folder.config
                if stocked or config.model_dump_json() != folder.config.model_dump_json():
                    self._swap(config)
                self._last_save = save
            except StorageError:
                return  # the site says so to the visitor, and the next look may succeed
            except Exception as error:  # whatever is wrong with the new site, the old one works
                self._failed, said = (save, stocked), isinstance(error, ArenaError)
                message = "The settings were not reloaded, and the earlier ones hold"
                log.error("%s%s", message, f": {error}" * said, exc_info=not said)

    def _swap(self, config: Config) -> None:
        old = self.services
        source = ArenaVotes(replace(old.folder, config=config))
        if (judges := old.results.source.config.ranking.judges) != old.folder.config.ranking.judges:
            ranking = config.ranking.model_copy(update={"judges": judges})  # from the command line
            source.config = config.model_copy(update={"ranking": ranking})
        same_guards = config.guards == old.folder.config.guards
        limits = old.limits if same_guards else RateLimits(config.guards)
        services = Services(source.folder, Results(source), limits, earlier=old)
        self.current, self.services = self._build(services), services
        self._restart_background()
        old.results.close()
        _forget_routes()
        log.info("Reloaded the settings")

    def _restart_background(self) -> None:
        if self._background is not None:
            self._background.close()
            results = self.services.results
            self._background.enter_context(PairUpdater(results.source, results).running())


def _forget_routes() -> None:
    """Empty FastAPI's caches of route functions, which would keep twenty old sites in memory."""
    for cached in vars(models).values():
        if hasattr(cached, "cache_clear"):
            cached.cache_clear()
