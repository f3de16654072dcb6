"""Results for pages: fitted on the spot while that costs voters nothing, else in advance."""

import copy
import logging
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from threading import Condition, Thread, current_thread
from typing import Any, Generic, NamedTuple, TypeVar, cast

from arena.analysis.query import VoteQuery
from arena.analysis.source import VoteSource
from arena.background.cache import Analyses, Job
from arena.background.fit_process import FitProcess, JobOutcome
from arena.errors import ArenaError, NotReady, StorageError
from arena.store import revision
from arena.store.revision import Revision
from ratings.internal import Note

EXACT_UP_TO = 20_000
"""Votes. A busy arena is fitted in the background however small it is."""
WORKING_SHARE = 0.2
LEAST_REST_SECONDS = 2.0
MOST_REST_SECONDS = 60.0
"""A fit gives way to voters, so on a busy machine its length overstates its work."""
PAGE_WAIT_SECONDS = 3.0
"""How long a page waits for a result that is not there at all."""
IDLE_SECONDS = 600
"""A result that nobody has asked for in this long is dropped."""
MOST_KEPT = 24
CROWD_SECONDS = 10
"""How long an arena counts as busy after a crowd of requests."""

_NOT_READY = "This is being worked out from the latest votes."

_log = logging.getLogger(__name__)

T = TypeVar("T")


class Staleness(NamedTuple):
    """How far a result is behind the arena."""

    read: Revision
    now: Revision

    @property
    def sentence(self) -> Note:
        if self.now.version == self.read.version:
            return Note(
                "Up to date: nothing has changed since these votes were read.", code="fresh"
            )
        seconds, newer = max(0, self.now.time - self.read.time), self.now.votes - self.read.votes
        age = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
        missing = f"{newer:,} newer vote{'s are' if newer > 1 else ' is'}"
        said = f"As of {age} ago: {missing if newer > 0 else 'a later change is'} not counted yet."
        return Note(said, code="stale", seconds=seconds, newer_votes=newer)


@dataclass(frozen=True)
class Result(Generic[T]):
    value: T
    staleness: Staleness | None = None
    """None if it is exact."""


class Results:
    """The results service, of which a site has one. Threads may share it."""

    def __init__(self, source: VoteSource) -> None:
        self.source = source
        self._analyses = Analyses(source)
        self._fitter: BackgroundFitter | None = None
        self._crowded_until = 0.0
        if source.folder:
            board = Job(Analyses.board, (source.config.ranking, VoteQuery()))
            front_page = Job(Analyses.summary), board, Job(Analyses.reasons)
            self._fitter = BackgroundFitter(FitProcess(source.folder, source.config), front_page)

    def now(self) -> Revision | None:
        if not self.source.folder:
            return None
        now = revision.now(self.source.folder.db)
        return now._replace(busy=True) if time.monotonic() < self._crowded_until else now

    def expect_crowd(self) -> None:
        """Fit in the other process for a while, since a thread that fits slows every vote."""
        self._crowded_until = time.monotonic() + CROWD_SECONDS

    def get(
        self, function: Callable[..., T], *arguments: Hashable, now: Revision | None = None
    ) -> Result[T]:
        """What a method of ``Analyses`` gives. Raises ``NotReady`` rather than keep a page waiting.

        A page that needs several results looks up ``now`` once.
        """
        job, now = Job(function, arguments), now or self.now()
        if not (self._fitter and now):
            return Result(job.run(self._analyses))
        if _is_heavy(now):
            return Result(*self._fitter.latest(job, now))
        self._fitter.remember(job, value := job.run(self._analyses), now)
        return Result(value)

    def wait_for(self, function: Callable[..., T], *arguments: Hashable, after: float) -> T:
        """For work that can wait, as no page can. Its votes were read later than ``after``."""
        job, fitter = Job(function, arguments), self._fitter
        if fitter and (now := self.now()) and _is_heavy(now):
            return cast(T, _value(fitter.process.run(job, after)))
        return cast(T, job.run(self._analyses))

    def keep_ready(self) -> None:
        """Have the leaderboard fitted before anybody asks, if they would have to wait for it."""
        if self._fitter and (now := self.now()) and _is_heavy(now):
            self._fitter.keep_ready(now)

    def close(self) -> None:
        if self._fitter:
            self._fitter.stop()


@dataclass
class _KeptJob:
    asked: float
    done: JobOutcome | None = None
    failure: StorageError | None = None
    stale: bool = False
    """Whether somebody has found it behind the votes."""


class BackgroundFitter:
    """Keeps the results that people look at nearly up to date, in a bounded share of one core.

    Its thread and its process start when first needed. The jobs in ``always`` are never dropped.
    """

    def __init__(self, process: FitProcess, always: Sequence[Job]) -> None:
        self.process, self._always = process, always
        self._changed = Condition()
        self._kept: dict[Job, _KeptJob] = {}
        self._thread: Thread | None = None

    def latest(self, job: Job, now: Revision) -> tuple[Any, Staleness]:
        """The job's last result, unless the operator has set something aside or erased it since."""
        with self._changed:
            kept = self._ask(job, now)
            self.keep_ready(now)
            self._changed.wait_for(lambda: kept.done or kept.failure, PAGE_WAIT_SECONDS)
            done, failure = kept.done, kept.failure
        if done is None or done.read.last_exclusion < now.last_exclusion:
            raise copy.copy(failure) if failure else NotReady(_NOT_READY, code="not_ready")
        return _value(done), Staleness(done.read, now)

    def remember(self, job: Job, value: object, now: Revision) -> None:
        """Keep a result that was fitted on the spot, to show should the arena become busy."""
        with self._changed:
            self._ask(job, now).done = JobOutcome(value, now)

    def keep_ready(self, now: Revision) -> None:
        with self._changed:
            for job in self._always:
                self._ask(job, now)
            if self._thread is None:
                self._thread = Thread(target=self._work, name="fitter", daemon=True)
                self._thread.start()
            elif self._has_work():
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._thread, self._kept = None, {}
            self._changed.notify_all()
        self.process.stop()

    def _ask(self, job: Job, now: Revision) -> _KeptJob:
        kept = self._kept.setdefault(job, _KeptJob(now.time))
        if kept.done and kept.done.read.last_exclusion < now.last_exclusion:
            kept.done = None
        kept.asked = now.time
        kept.stale = kept.done is not None and kept.done.read.version != now.version
        if len(self._kept) > MOST_KEPT:
            others = (one for one in self._kept if one not in self._always)
            del self._kept[min(others, key=lambda one: self._kept[one].asked)]
        return kept

    def _work(self) -> None:
        """What is missing is fitted at once. What is stale waits until the worker has rested."""
        rested = 0.0
        while self._thread is current_thread():
            began = time.monotonic()
            for job, kept, after in self._due(refreshing=began >= rested):
                if self._thread is current_thread():
                    self._fit(job, kept, after)
            ended = time.monotonic()
            if began >= rested:
                rest = (ended - began) * (1 / WORKING_SHARE - 1)
                rested = ended + min(max(rest, LEAST_REST_SECONDS), MOST_REST_SECONDS)
            with self._changed:
                self._changed.wait_for(self._has_work, rested - ended)

    def _has_work(self) -> bool:
        missing = any(not (kept.done or kept.failure) for kept in self._kept.values())
        return missing or self._thread is not current_thread()

    def _due(self, *, refreshing: bool) -> list[tuple[Job, _KeptJob, float]]:
        """One reading serves a whole round: any that is newer than all those that it replaces.

        A round takes one new job, so that no number of them delays those in ``always`` for long.
        """
        with self._changed:
            since = time.time() - IDLE_SECONDS
            self._kept = {job: kept for job, kept in self._kept.items() if kept.asked > since}
            if not self._kept:
                self.stop()
            missing, new, stale, after = [], [], [], 0.0
            for job, kept in self._kept.items():
                if not (kept.done or kept.failure or job in self._always):
                    new.append((job, kept, 0.0))
                elif kept.done is None and (refreshing or not kept.failure):
                    missing.append((job, kept, 0.0))
                elif kept.done and refreshing and kept.stale:
                    stale.append((job, kept))
                    after = max(after, kept.done.read.time)
        return [*missing, *new[:1], *((job, kept, after) for job, kept in stale)]

    def _fit(self, job: Job, kept: _KeptJob, after: float) -> None:
        done, failure = kept.done, None
        try:
            done = self.process.run(job, after)
        except StorageError as error:
            failure = error
            if str(error) != str(kept.failure) and self._thread is current_thread():
                _log.warning("The results could not be updated: %s", error)
        with self._changed:
            kept.done, kept.failure, kept.stale = done, failure, False
            self._changed.notify_all()


def _value(done: JobOutcome) -> Any:
    if isinstance(done.value, ArenaError):
        raise copy.copy(done.value)  # or the kept one's traceback would grow
    return done.value


def _is_heavy(now: Revision) -> bool:
    return now.busy or now.votes > EXACT_UP_TO
