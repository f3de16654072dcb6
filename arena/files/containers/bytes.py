"""A file's bytes: reading within the size limit, unpacking gzip, and decoding to UTF-8.

The guess at another encoding can be wrong for a file with few such letters, and for UTF-8 with a
damaged byte. Bytes that do not fit a named encoding are refused. ``arena.toml`` is always detected,
whatever ``--encoding`` says.
"""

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
_NAME_THE_ENCODING = "If it is text, save it as UTF-8, or name its encoding with --encoding."


def read_bytes(path: Path) -> bytes:
    """The content of a file that is within the size limit."""
    if path == STANDARD_INPUT:
        return _standard_input()
    try:
        if path.is_dir():
            message = f"{path} is a folder. Name the files in it."
            raise ArenaError(message, code="not_a_file", file=str(path))
        if path.stat().st_size <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                # A pipe reports no size, so its reading is bounded too.
                data = file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)
            if len(data) <= MAX_FILE_BYTES:
                return data
    except FileNotFoundError:
        message = f"{path}: there is no such file. Check the name."
        raise ArenaError(message, code="no_such_file", file=str(path)) from None
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        raise ArenaError(message, code="cannot_read_file", file=str(path)) from None
    message = f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes. Split the file."
    raise ArenaError(message, code="file_too_large", file=str(path), limit=MAX_FILE_BYTES)


def _standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        message = "Nothing is piped to standard input. Pipe a file in, or name one."
        raise ArenaError(message, code="nothing_piped")
    content = io.BytesIO()
    while block := sys.stdin.buffer.read(_BLOCK):
        content.write(block)
        if content.tell() > MAX_FILE_BYTES:
            message = f"The input is over the limit of {MAX_FILE_BYTES:,} bytes. Split it."
            raise ArenaError(message, code="file_too_large", limit=MAX_FILE_BYTES)
    return content.getvalue()


def unpacked(data: bytes, name: str, limit: int | None = None) -> bytes:
    """The content of a gzip archive. Anything else is returned as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        # The size that an archive declares may be false, so it is measured with nothing kept.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as archive:
            while archive.read(_BLOCK):
                check_unpacked(name, archive.tell(), limit)
            size = archive.tell()
            archive.rewind()
            content = archive.read(size)
    except (OSError, EOFError, zlib.error):
        message = f"{name} is a damaged or cut-off gzip archive. Get it again."
        raise ArenaError(message, code="damaged_file", file=name) from None
    if content[257:263] in (b"ustar\0", b"ustar ") and b"\0" in content[:257]:
        message = f"{name} is a tar archive. Unpack it, and name the files in it."
        raise ArenaError(message, code="unsupported_format", file=name)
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
            message = f"{name} is {kind}. Save its table as CSV, JSON or .xlsx."
            raise ArenaError(message, code="unsupported_format", file=name)
    taken = encoding or detect_encoding(data)
    data = to_utf8(data, taken, name, _NAME_THE_ENCODING).removesuffix(b"\x1a")
    if (position := data.find(b"\0")) >= 0:
        line = line_at(data, position)
        message = f"{name} is not text: line {line} holds a zero byte. {_SAVE_AGAIN}"
        raise ArenaError(message, code="not_text", file=name, line=line)
    if encoding or is_unicode(taken):
        return data, []
    fact = f"{name} is not UTF-8 and was read as {taken}."
    advice = "If letters look wrong, save it as UTF-8, or name its encoding with --encoding."
    return data, [Note(fact, code="encoding_guessed", advice=advice, file=name, encoding=taken)]


def line_at(data: bytes, position: int) -> int:
    """The number of the line that holds a byte."""
    return 1 + (data.count(b"\n", 0, position) or data.count(b"\r", 0, position))
