"""The ``arena`` command in a process of its own, forked from one that has done the imports."""

import ctypes
import gc
import multiprocessing
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from arena.cli import main

_SLOW = [
    "alembic.command",
    "arena.web.app",
    "arena.web.server",
    "arena.web.vote.pages",
    "arena.importing.run",
    *("anyio._backends._asyncio", "chardet", "httptools", "pydantic.v1", "uvloop"),
]
_FORKS = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
_FORKS.set_forkserver_preload([__name__, *_SLOW])


class Command:
    """``prepare`` runs in the new process, before the command."""

    def __init__(self, *arguments, prepare=None):
        self._log = NamedTemporaryFile()  # noqa: SIM115
        words = [str(argument) for argument in arguments]
        self.process = _FORKS.Process(
            target=_run, args=(words, dict(os.environ), self._log.name, prepare)
        )
        self.process.start()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def says(self, pattern):
        deadline = time.monotonic() + 120
        while True:
            running = self.process.is_alive() and time.monotonic() < deadline
            if found := re.search(pattern, self.log):
                return found
            assert running, self.log
            time.sleep(0.02)

    def address(self):
        return self.says(r"Serving at (http://[\d.]+:\d+/)")[1]

    def code(self):
        self.process.join(120)
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        self.process.join()


class Server(Command):
    """A command that serves, on a free port that it keeps when it is started again."""

    def __init__(self, *arguments, prepare=None):
        self._arguments, self._prepare, self.port = arguments, prepare, 0
        self.start()

    def start(self):
        super().__init__(*self._arguments, "--port", self.port, prepare=self._prepare)
        try:
            self.url = self.address()
        except AssertionError:
            self.kill()
            raise
        self.port = urlsplit(self.url).port

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def _run(arguments, environment, log, prepare):
    gc.freeze()  # or a collection would copy all the pages that it shares with its parent
    os.environ.clear()
    os.environ.update(environment)
    with Path(log).open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    obey_file_modes()
    if prepare:
        prepare()
    main(arguments)


def obey_file_modes():
    """Root gives up its capabilities, and so its right to write to a read-only file."""
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    with suppress(AttributeError):  # only Linux has them
        if os.geteuid() == 0:
            ctypes.CDLL(None).capset(version_3, none)
