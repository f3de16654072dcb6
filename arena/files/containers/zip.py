"""Zip archives of tables with their images or sounds, unpacked within a folder and a limit."""

import stat
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from arena.errors import ArenaError
from arena.files.options import check_unpacked
from arena.text import quoted

MAX_ENTRIES = 50_000
_OF_A_WORKBOOK = frozenset(("[Content_Types].xml", "mimetype"))
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError)
_ENCRYPTED, _UTF_8 = 0x1, 0x800


def unpack_zip(path: Path, folder: Path, limit: int, used: int = 0) -> int | None:
    """Unpack ``path`` into a new folder and give its size, of which ``limit - used`` is allowed.

    Gives None for a file that is no zip, or is a workbook.
    """
    with path.open("rb") as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return None
    try:
        with zipfile.ZipFile(path) as archive:
            if not _OF_A_WORKBOOK.isdisjoint(archive.namelist()):
                return None
            entries = _checked_entries(archive, path.name)
            # No entry is read beyond the size that it declares.
            size = sum(entry.file_size for entry in entries)
            check_unpacked(path.name, used + size, limit)
            folder.mkdir()
            archive.extractall(folder, entries)
    except (*_DAMAGED, NotImplementedError):
        message = f"{path.name} is damaged, or packed in an unusual way. Make the zip again."
        raise ArenaError(message, code="damaged_file", file=path.name) from None
    return size


def _checked_entries(archive: zipfile.ZipFile, name: str) -> list[zipfile.ZipInfo]:
    if len(entries := archive.infolist()) > MAX_ENTRIES:
        message = f"{name} holds over {MAX_ENTRIES:,} files. Split it."
        raise ArenaError(message, code="too_many_files", file=name, limit=MAX_ENTRIES)
    seen = set()
    for entry in entries:
        entry.filename = _own_name(entry)
        path, fault = PureWindowsPath(entry.filename), ""
        if path.anchor or ".." in path.parts or not path.parts:
            fault = "leads out of its folder. Zip the folder that holds the table and its files."
        elif stat.S_ISLNK(entry.external_attr >> 16):
            fault = "is a link. Put the file itself in the zip."
        elif entry.flag_bits & _ENCRYPTED:
            fault = "needs a password. Make the zip again without one."
        elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks bzip2 and LZMA in memory with no bound, whatever size is declared.
            fault = "is packed in an unusual way. Make the zip again with the usual method."
        elif path.parts in seen and not entry.is_dir():
            fault = "is there twice. Keep one."
        if fault:
            message = f"{name}: {quoted(entry.filename)} {fault}"
            raise ArenaError(message, code="bad_zip_entry", file=name, entry=entry.filename)
        seen.add(path.parts)
    return entries


def _own_name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without saying so, and older PowerShell writes backslashes."""
    name = entry.filename.replace("\\", "/")
    try:
        return name if entry.flag_bits & _UTF_8 else name.encode("cp437").decode()
    except UnicodeError:
        return name
