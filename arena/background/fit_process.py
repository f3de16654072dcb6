"""The worker process, which fits at low priority so that the server is free for votes.

Jobs and their results travel as pickles through its standard input and output, which only its
parent holds. It ends as soon as that input closes, however the parent died.
"""

import copyreg
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from types import MappingProxyType
from typing import IO, Any, NamedTuple

from arena.analysis.arena_votes import ArenaVotes
from arena.background.cache import Analyses, Job
from arena.config import Config
from arena.errors import ArenaError, StorageError
from arena.folder import Folder, open_folder
from arena.store import revision
from arena.store.revision import Revision

_NICENESS = 10
_ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_LOST = "The process that fits the votes has stopped. Another will be started."


class JobOutcome(NamedTuple):
    value: Any
    """What the job returned, or the ``ArenaError`` that it raised."""
    read: Revision
    """When its votes were read."""


class FitProcess:
    """The worker process that runs fits.

    Starts its process when there is first a job, and again if that dies. Threads take turns.
    """

    def __init__(self, folder: Folder, config: Config) -> None:
        self._arena = folder.path.resolve(), config
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, job: Job, after: float = 0) -> JobOutcome:
        """Do the job on votes that were read later than ``after``, and since the last decision."""
        with self._lock:
            try:
                process = self._process = self._process or self._start()
                assert process.stdin
                assert process.stdout
                _send(process.stdin, (self._arena, job, after))
                answer: JobOutcome | StorageError = pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
                self.stop()
                raise StorageError(_LOST, code="fit_process_lost") from error
        if isinstance(answer, StorageError):
            raise answer
        return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()  # it only reads
            with suppress(OSError), process:  # closes the pipes, and waits
                pass

    @staticmethod
    def _start() -> "subprocess.Popen[bytes]":
        # Not multiprocessing, which would run the main module of an embedding program again.
        path = {"PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.work()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **dict.fromkeys(_ONE_THREAD, "1"), **path},
            process_group=0 if os.name == "posix" else None,  # Ctrl-C is for the server
        )


class _Snapshot(ArenaVotes):
    """The votes as of one revision, which serve as many jobs as they are recent enough for."""

    def __init__(self, path: Path, config: Config) -> None:
        super().__init__(replace(open_folder(path), config=config))
        self._revision, self._analyses = revision.now(self._db), Analyses(self)

    def version(self) -> Hashable:
        return self._revision.version

    def run(self, job: Job, after: float) -> JobOutcome:
        now, last = revision.now(self._db), self._revision
        if (
            now.version == last.version
            or now.last_exclusion != last.last_exclusion
            or last.time <= after
        ):
            self._revision = now
        try:
            return JobOutcome(job.run(self._analyses), self._revision)
        except StorageError:
            raise
        except ArenaError as error:
            return JobOutcome(error, self._revision)


def _read_only(items: dict[Any, Any]) -> Mapping[Any, Any]:
    return MappingProxyType(items)


def _send(pipe: IO[bytes], message: object) -> None:
    pickler = pickle.Pickler(pipe, pickle.HIGHEST_PROTOCOL)
    views = {MappingProxyType: lambda view: (_read_only, (dict(view),))}
    pickler.dispatch_table = copyreg.dispatch_table | views
    pickler.dump(message)
    pipe.flush()


def _listen(jobs: SimpleQueue[Any]) -> None:
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # even in the middle of a fit


def work() -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    answers, sys.stdout, snapshot = sys.stdout.buffer, sys.stderr, None
    jobs: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=(jobs,), daemon=True).start()
    while True:
        arena, job, after = jobs.get()
        try:
            snapshot = snapshot or _Snapshot(*arena)
            answer: object = snapshot.run(job, after)
        except Exception as error:  # the server logs it, and tells a visitor to try again
            known = isinstance(error, ArenaError)
            answer = StorageError(
                str(error) if known else traceback.format_exc(), code="fit_failed"
            )
        try:
            _send(answers, answer)
        except BrokenPipeError:
            os._exit(0)
