"""Background thread that updates pair probabilities, and closes the arena once it is decided."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

import numpy as np
import pandas as pd

import ratings
from arena.analysis.fit import as_arena_errors
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import VoteQuery, label_with_criterion, select_votes
from arena.analysis.source import VoteSource
from arena.background.cache import Analyses
from arena.background.results import Results
from arena.config import Config
from arena.errors import ArenaError, StorageError
from arena.store import exclusions, pool, settings
from arena.store.contestants import all_contestants, versions
from arena.store.engine.database import Connection, mark_changed
from arena.store.settings import PairTargets
from arena.vote_set import VoteSet
from ratings.internal import MIN_CLUSTERS

WORKING_SHARE = 0.1
LEAST_REST_SECONDS = 1.0
_STOP_SECONDS = 3.0

Decision = dict[str, Any]

_log = logging.getLogger(__name__)


class PairUpdater:
    """Updates the pair probabilities, and closes a decided arena.

    What it finds goes into the database, where every process that serves the arena reads it.
    """

    def __init__(self, source: VoteSource, results: Results | None = None) -> None:
        assert source.folder
        self._db, self._config = source.folder.db, source.config
        self._results, self._last = results or Results(source), 0.0
        self._reopened = False
        self._settings = hashlib.sha256(self._config.model_dump_json().encode()).hexdigest()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep refreshing in a thread for as long as the block lasts."""
        with suppress(StorageError):  # the thread says why, and tries again
            self._reopen()
        stop = Event()
        thread = Thread(target=self._work, args=(stop,), name="pair-updater", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            self._results.close()  # the thread may be waiting for the fitting process
            thread.join(_STOP_SECONDS)
            self._results.close()

    def refresh(self) -> None:
        """Does nothing if this process or another has dealt with these votes already."""
        fingerprint = self._fingerprint(self._db.version())
        with self._db.read() as connection:
            if settings.computed_from(connection) == fingerprint:
                return
            is_open = settings.get(connection, settings.CLOSED) is None
        closing = is_open and self._config.study.close_when_decided
        try:
            version, found, decision = self._results.wait_for(_assess, closing, after=self._last)
        except StorageError:
            raise
        except ArenaError:
            self._store(None, fingerprint)  # even coverage is better than stale probabilities
            raise
        finally:
            self._last = time.time()
        self._store(found, self._fingerprint(version), decision)

    def _fingerprint(self, version: object) -> str:
        return f"{version} {self._settings}"

    def _store(
        self, found: PairTargets | None, fingerprint: str, decision: Decision | None = None
    ) -> None:
        with self._db.write() as connection:
            settings.put_pair_targets(connection, found, fingerprint)
            if decision and settings.get(connection, settings.CLOSED) is None:
                settings.put(connection, settings.CLOSED, decision)
                mark_changed(connection)  # results say how many votes are left

    def _reopen(self) -> None:
        with self._db.write() as connection:
            if not self._config.study.close_when_decided:
                settings.put(connection, settings.CLOSED, None)
            # With no fingerprint they are computed again: the last run may have been cut short.
            settings.put_pair_targets(connection, settings.pair_targets(connection), None)
        self._reopened = True

    def _work(self, stop: Event) -> None:
        reported = None
        while not stop.is_set():
            began = time.monotonic()
            try:
                self._results.keep_ready()
                if not self._reopened:
                    self._reopen()
                self.refresh()
            except Exception as error:  # the voting goes on, and the next round may succeed
                if (problem := repr(error)) != reported and not stop.is_set():
                    _log.warning("The pairs or the verdict could not be updated: %s", error)
                reported = problem
            stop.wait(rest_seconds(time.monotonic() - began))


def rest_seconds(worked: float) -> float:
    return max(LEAST_REST_SECONDS, worked * (1 / WORKING_SHARE - 1))


def _assess(
    analyses: Analyses, closing: bool
) -> tuple[object, PairTargets | None, Decision | None]:
    """The version of the votes, their pair targets, and any reason to close. Writes nothing."""
    source = analyses.source
    assert source.folder
    # The version is taken first, so a vote that lands during the work forces another round.
    version = source.version()
    with source.folder.db.read() as connection:
        names = _active_contestants(connection, source.config)
    votes = select_votes(source, VoteQuery(judges="people", simulated=False))
    with as_arena_errors():
        found = _pair_targets(votes.frame, names, source.config.study.goal)
    return version, found, _decision(votes, set(names.values()), source.config) if closing else None


def _decision(votes: VoteSet, in_play: set[str], config: Config) -> Decision | None:
    if "voter" in votes.frame and votes.frame["voter"].nunique() < MIN_CLUSTERS:
        return None  # the first to arrive must not end the study for everyone
    # People's votes alone close a study, so that it never waits for a judge.
    ranking = config.ranking.with_intervals().model_copy(update={"method": "bt", "assist": None})
    try:
        board = rank_votes(votes, ranking, population=config.population)
    except ArenaError:
        return None  # the leaderboard says why, and the pair targets still hold
    verdict = board.verdict
    # A model that has no vote yet is not in the verdict, and might be the best.
    if not verdict or verdict.state == "undecided" or in_play - set(board.table.index):
        return None
    return {
        "state": verdict.state,
        "best": verdict.best,
        "contenders": list(verdict.contenders),
        "sentence": label_with_criterion(verdict.sentence, votes.criterion),
        "margin": ranking.margin,
        "votes": board.counts.counted,
        "time": time.time(),
    }


def _active_contestants(connection: Connection, config: Config) -> dict[int, str]:
    """The contestants that a voter may be shown, and the names under which their votes count."""
    stored = all_contestants(connection)
    modes = config.voting_modes(pool_is_empty=pool.is_empty(connection))
    ids = pool.contestant_ids(connection) if "pool" in modes else set()
    if "live" in modes:
        live = {one.id for name in config.endpoints for one in versions(stored, name)}
        ids |= live - exclusions.reasons(connection, "model").keys()
    playing = (one for one in stored if one.id in ids and not one.retired)
    return {one.id: config.aliases.get(one.name, one.name) for one in playing}


def _pair_targets(frame: pd.DataFrame, names: dict[int, str], goal: str) -> PairTargets | None:
    """Contestants that an alias merges share their model's chances, and have none together."""
    model, models = pd.factorize(pd.Index(names.values()))
    if frame.empty or len(models) < 2:
        return None
    pairs = ratings.suggest_pairs(frame, models=list(models), goal=goal)
    firsts, seconds = (models.get_indexer(pd.Index(pairs[side])) for side in ("model_a", "model_b"))
    chances, parts = np.zeros((len(models),) * 2), np.bincount(model)
    np.add.at(chances, (firsts, seconds), pairs["probability"].to_numpy())
    chances = (chances + chances.T) / np.outer(parts, parts)
    return PairTargets(goal, list(names), chances[np.ix_(model, model)].tolist())
