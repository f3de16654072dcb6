"""The cells of a table that give an image or a sound: a path, or a file embedded in the table."""

import os
import re
import stat
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

from arena.errors import ArenaError
from arena.files.table import Table

MAX_MEDIA_BYTES = 100_000_000
EMBEDDED = " #"
"""In the cell of an embedded file, this stands between its name and its hash."""

_RELATIVE = "Put the file in the table's folder or below it, and give its path from there."


class Spool:
    """Bytes that wait in a temporary file, so that they need not all fit in memory.

    The file lasts as long as the spool, or any function that it has returned.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._file: IO[bytes] | None = None

    def keep(self, data: bytes) -> Callable[[], bytes]:
        """Write these bytes, and return a function that reads them back."""
        try:
            with self._lock:
                if self._file is None:
                    self._file = TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, _close, self._file)
                file = self._file
                start, size = file.seek(0, os.SEEK_END), len(data)
                file.write(data)
                file.flush()
        except OSError as error:
            fact = f"The files cannot be held in the temporary folder: {error.strerror}."
            advice = "Make room there, or set TMPDIR to another folder."
            raise ArenaError(fact, code="no_temporary_space", advice=advice) from None

        def read() -> bytes:
            with self._lock:
                file.seek(start)
                return file.read(size)

        return read


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk, which has been reported
        file.close()


def file_reader(table: Table, cell: str) -> Callable[[], bytes]:
    """A function that reads a cell's file. An error's words follow the cell in a sentence."""
    if cell in table.embedded:
        return table.embedded[cell]
    try:
        path = _inside(table.folder, cell.strip())
        about = path.stat()
    except (OSError, ValueError, RuntimeError) as error:  # the last is a loop of links
        raise _cannot_open(error, table.folder) from None
    if not stat.S_ISREG(about.st_mode):
        fault = "is a folder, a pipe or a device. Give the path of a file."
        raise ArenaError(fault, code="not_a_file")
    check_media_size(about.st_size)

    def read() -> bytes:
        try:
            with path.open("rb") as file:
                return file.read(about.st_size)
        except OSError as error:
            raise _cannot_open(error, table.folder) from None

    return read


def check_media_size(size: int) -> None:
    if size > MAX_MEDIA_BYTES:
        fault = f"is over the limit of {MAX_MEDIA_BYTES:,} bytes. Make it smaller."
        raise ArenaError(fault, code="media_too_large", limit=MAX_MEDIA_BYTES)


def _inside(folder: Path, given: str) -> Path:
    """The file that a path means. A table from elsewhere must not reach this machine's others."""
    if re.match(r"(?i)[a-z][a-z0-9+.-]+://|data:", given):
        raise ArenaError(f"is an address, and nothing is fetched. {_RELATIVE}", code="media_url")
    if PureWindowsPath(given).anchor or given.startswith("~/"):
        raise ArenaError(f"is an absolute path. {_RELATIVE}", code="absolute_media_path")
    path = (folder / given.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder.resolve()):
        fault = f"leads out of the table's folder. {_RELATIVE}"
        raise ArenaError(fault, code="media_outside_folder")
    return path


def _cannot_open(error: Exception, folder: Path) -> ArenaError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        fault = f"does not exist in {folder.resolve()}. {_RELATIVE}"
        return ArenaError(fault, code="missing_media")
    cause = getattr(error, "strerror", None) or "it is no usable path"
    return ArenaError(f"cannot be opened: {cause}. Check the path.", code="unreadable_media")
