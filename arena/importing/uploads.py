"""Uploaded files, which wait in the arena's folder until they are imported or expire.

They are on disk alone, so that any process of the site can take the next step.
"""

import mimetypes
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

from arena.errors import ArenaError
from arena.files.containers.zip import unpack_zip
from arena.files.options import check_unpacked
from arena.files.shards import tables_below, tables_in
from arena.files.total_size import unpacked_size
from arena.text import listed, quoted
from ratings.internal import Note

FOLDER_NAME = ".uploads"
KEPT_SECONDS = 3600
"""From the last time that an upload was looked at."""
_LOOSE = "files"


@dataclass(frozen=True)
class Upload:
    tables: list[Path]
    notes: list[Note]


class Uploads:
    """The uploaded files that wait to be imported.

    ``limit`` is the most bytes that one upload may hold, once it is unpacked.
    """

    def __init__(self, arena: Path, limit: int) -> None:
        self._root, self._limit = arena.resolve() / FOLDER_NAME, limit

    def add(self, files: Iterable[tuple[str, IO[bytes]]]) -> str:
        """Keep these named files, with each zip unpacked, and give the upload's id."""
        self.remove_expired()  # a site that is mounted in another has no timer to do it
        upload_id = secrets.token_hex(16)
        try:
            self._root.mkdir(mode=0o700, exist_ok=True)
            used = self._fill(self._root / upload_id, files)
            for table in self.open(upload_id).tables:
                used += max(0, unpacked_size(table, self._limit) - table.stat().st_size)
                check_unpacked("That upload", used, self._limit)
        except BaseException as error:
            self.remove(upload_id)
            if isinstance(error, OSError):
                raise cannot_keep(error) from None
            raise
        return upload_id

    def _fill(self, folder: Path, files: Iterable[tuple[str, IO[bytes]]]) -> int:
        """Gives the number of bytes that the folder then holds."""
        (folder / _LOOSE).mkdir(parents=True)
        used = 0
        for number, (given, content) in enumerate(files):
            name = PureWindowsPath(given).name
            path = folder / _LOOSE / name
            if not name.isprintable() or path.exists():
                message = f"The name {quoted(given)} is unusable, or is given twice. Rename it."
                raise ArenaError(message, code="bad_upload_name", file=given)
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            if (size := unpack_zip(path, folder / f"zip-{number:04}", self._limit, used)) is None:
                used += path.stat().st_size
            else:
                used += size
                path.unlink()
        return used

    def open(self, upload_id: str) -> Upload:
        """The upload's tables. The paths in their cells can reach nothing outside it."""
        try:
            folder = self._folder(upload_id)
            tables = sorted(path for path in (folder / _LOOSE).iterdir() if not _is_media(path))
            folder.touch()
        except FileNotFoundError:
            message = "That upload has been imported or discarded, or has waited over an hour."
            raise ArenaError(message, code="no_such_upload") from None
        others: list[str] = []
        for unpacked in sorted(folder.glob("zip-*")):
            every = sorted(tables_below(unpacked), key=lambda path: len(path.parts))
            read = tables_in(every[0].parent) if every else []
            others += [p.relative_to(unpacked).as_posix() for p in sorted({*every} - {*read})]
            tables += read
        if not tables:
            message = "The upload holds no table. Add one as CSV, Excel, JSON or Parquet."
            raise ArenaError(message, code="no_table")
        fact = f"Not read, as they are in other folders of the zip: {listed(others)}."
        return Upload(tables, [Note(fact, code="files_passed_over", files=others)] * bool(others))

    def remove(self, upload_id: str) -> None:
        with suppress(OSError):
            shutil.rmtree(self._folder(upload_id), ignore_errors=True)

    def remove_expired(self, seconds: float = KEPT_SECONDS) -> None:
        with suppress(OSError):  # there are none, or another process is removing them
            for folder in list(self._root.iterdir()):
                if time.time() - folder.stat().st_mtime >= seconds:
                    self.remove(folder.name)

    def without_paths(self, message: str) -> str:
        """A message with each uploaded file under the name that it came with."""
        return re.sub(rf"{re.escape(str(self._root))}[/\\]\w+[/\\][\w-]+[/\\]?", "", message)

    def _folder(self, upload_id: str) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", upload_id):
            raise FileNotFoundError
        return self._root / upload_id


def cannot_keep(error: OSError) -> ArenaError:
    cause = error.strerror or "it is damaged"
    message = f"The upload could not be kept on the server: {cause}. Nothing was imported."
    return ArenaError(message, code="cannot_keep_upload")


def _is_media(path: Path) -> bool:
    return (mimetypes.guess_type(path.name)[0] or "").startswith(("image/", "audio/"))
