"""From the bytes of a file, however it was saved, to UTF-8."""

import gzip
import io
import re
import sys
import zlib
from pathlib import Path

from arena.errors import ArenaError
from arena.files.options import MAX_FILE_BYTES, STANDARD_INPUT, check_unpacked
from arena.text import detect_encoding, is_unicode, to_utf8
from ratings.internal import Note

_NOT_TEXT = (
    (b"\xd0\xcf\x11\xe0", "an old Excel workbook (.xls), or one with a password"),
    (b"\x1f\x8b", "a gzip archive inside another"),
    (b"BZh91AY", "a bzip2 archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive"),
    (b"ARROW1", "an Arrow file"),
    (b"%PDF-", "a PDF document"),
    (b"SQLite format 3", "a database"),
)
_BLOCK = 1 << 20
_SAVE_AGAIN = "Save it as CSV, JSON or JSON Lines in UTF-8."
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding, as in --encoding cp1252."


def read_bytes(path: Path) -> bytes:
    """The content of a file that is within the size limit."""
    if path == STANDARD_INPUT:
        return _standard_input()
    try:
        if path.is_dir():
            raise ArenaError(f"{path} is a folder. Name the files in it.")
        if path.stat().st_size <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                # A pipe reports no size, so its reading is bounded too.
                data = file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)
            if len(data) <= MAX_FILE_BYTES:
                return data
    except FileNotFoundError:
        raise ArenaError(f"{path}: there is no such file. Check the name.") from None
    except OSError as error:
        raise ArenaError(f"{path} cannot be read: {error.strerror}.") from None
    raise ArenaError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes. Split the file.")


def _standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise ArenaError("Nothing is piped to standard input. Pipe a file in, or name one.")
    content = io.BytesIO()
    while block := sys.stdin.buffer.read(_BLOCK):
        content.write(block)
        if content.tell() > MAX_FILE_BYTES:
            raise ArenaError(f"The input is over the limit of {MAX_FILE_BYTES:,} bytes. Split it.")
    return content.getvalue()


def unpacked(data: bytes, name: str) -> bytes:
    """What a gzip archive holds. Anything else is returned as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        # The size that an archive declares may be false, so it is measured with nothing kept.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as archive:
            while archive.read(_BLOCK):
                check_unpacked(name, archive.tell())
            size = archive.tell()
            archive.rewind()
            content = archive.read(size)
    except (OSError, EOFError, zlib.error):
        raise ArenaError(f"{name} is a damaged or cut-off gzip archive. Get it again.") from None
    if content[257:263] in (b"ustar\0", b"ustar ") and b"\0" in content[:257]:
        raise ArenaError(f"{name} is a tar archive. Unpack it, and name the files in it.")
    return content


def without_fence(data: bytes) -> bytes:
    """Text copied from a chat without the Markdown fence around it. Lines keep their numbers."""
    opening = re.match(rb"```\w*(?=\r?\n)", data)
    if opening and (text := data.rstrip()).endswith(b"\n```"):
        return text[opening.end() : -3]
    return data


def decoded(data: bytes, name: str, encoding: str | None) -> tuple[bytes, list[Note]]:
    """A text file as UTF-8, and a note if its encoding was a guess."""
    for start, kind in _NOT_TEXT:
        if data.startswith(start):
            raise ArenaError(f"{name} is {kind}. Save its table as CSV, JSON or .xlsx.")
    taken = encoding or detect_encoding(data)
    data = to_utf8(data, taken, name, _NAME_THE_ENCODING).removesuffix(b"\x1a")
    if (position := data.find(b"\0")) >= 0:
        line = line_at(data, position)
        raise ArenaError(f"{name} is not text: line {line} holds a zero byte. {_SAVE_AGAIN}")
    if encoding or is_unicode(taken):
        return data, []
    fact = f"{name} is not UTF-8 and was read as {taken}."
    advice = "If letters look wrong, save it as UTF-8, or name its encoding with --encoding."
    return data, [Note(fact, code="encoding_guessed", advice=advice, file=name, encoding=taken)]


def line_at(data: bytes, position: int) -> int:
    """The number of the line that holds a byte."""
    return 1 + (data.count(b"\n", 0, position) or data.count(b"\r", 0, position))
