"""A process of low priority that reads and fits, so that a server's interpreter is free for votes.

Jobs and their results travel as pickles through its standard input and output, which only its
parent holds. It ends as soon as that input closes, however the parent died.
"""

import copyreg
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from types import MappingProxyType
from typing import IO, Any, NamedTuple

from arena.analysis.source import VoteSource
from arena.background.cache import Fits, Job
from arena.config import Config
from arena.errors import ArenaError, StorageError
from arena.folder import Folder, open_folder
from arena.store import revision
from arena.store.frames import vote_set
from arena.store.revision import Revision

_NICENESS = 10
_ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_LOST = "The process that fits the votes has stopped. Another will be started."


class Done(NamedTuple):
    outcome: Any
    """What the job returned, or the ``ArenaError`` that it raised."""
    read: Revision
    """When its votes were read."""


class Worker:
    """Starts its process when there is first a job, and again if that dies. Threads take turns."""

    def __init__(self, folder: Folder, config: Config) -> None:
        self._arena = folder.path.resolve(), config
        self._turn = Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, job: Job, after: float = 0) -> Done:
        """Do the job on votes that were read later than ``after``, and since the last decision."""
        with self._turn:
            try:
                process = self._process = self._process or self._start()
                assert process.stdin
                assert process.stdout
                _send(process.stdin, (self._arena, job, after))
                answer: Done | StorageError = pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
                self.stop()
                raise StorageError(_LOST) from error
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


class _Reader:
    """Keeps one reading of the votes for as many jobs as it will serve."""

    def __init__(self, path: Path, config: Config) -> None:
        folder = replace(open_folder(path), config=config)
        self._db, self._read = folder.db, revision.now(folder.db)
        source = VoteSource(config, lambda: vote_set(folder.db), lambda: self._read.version, folder)
        self._fits = Fits(source)

    def do(self, job: Job, after: float) -> Done:
        now = revision.now(self._db)
        unchanged = now.version == self._read.version
        if unchanged or now.decision != self._read.decision or self._read.time <= after:
            self._read = now
            if not unchanged:
                self._fits = Fits(self._fits.source)  # lets the old votes go first
        try:
            return Done(job.do(self._fits), self._read)
        except StorageError:
            raise
        except ArenaError as error:
            return Done(error, self._read)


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
    answers, sys.stdout, reader = sys.stdout.buffer, sys.stderr, None
    jobs: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=(jobs,), daemon=True).start()
    while True:
        arena, job, after = jobs.get()
        try:
            reader = reader or _Reader(*arena)
            answer: object = reader.do(job, after)
        except Exception as error:  # the server logs it, and tells a visitor to try again
            known = isinstance(error, ArenaError)
            answer = StorageError(str(error) if known else traceback.format_exc())
        try:
            _send(answers, answer)
        except BrokenPipeError:
            os._exit(0)
