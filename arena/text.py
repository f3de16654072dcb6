"""Text: decoding bytes, cleaning it for storage, and wording counts and lists in messages."""

import codecs
import re
import unicodedata
from collections import deque
from collections.abc import Iterable

from arena.errors import ArenaError

_BLOCK = 1 << 20
_DETECTED_BYTES = 300_000_000  # chardet copies what it reads
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Each further candidate makes short files harder to tell apart: cp1250 misreads Spanish.
_ALPHABETS = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8-r")
_CANDIDATES = (*_UNICODE, *_ALPHABETS, "cp932", "gb18030", "cp949", "big5")
# Control characters drive a terminal, and direction overrides reorder the figures beside a name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def detect_encoding(data: bytes) -> str:
    """The encoding of a file. UTF-8 for one that chardet takes for binary, as it does ANSI logs."""
    import chardet  # late, so that --help stays quick

    found = chardet.detect(data, include_encodings=_CANDIDATES, max_bytes=_DETECTED_BYTES)
    name = codecs.lookup(found["encoding"] or "utf-8").name
    return "utf-8" if name == "ascii" else name  # which may be true of its start alone


def is_unicode(encoding: str) -> bool:
    """Whether a detected encoding is certain. Any other is a guess, and the user is told of it."""
    return encoding in _UNICODE


def to_utf8(data: bytes, encoding: str, name: str, advice: str) -> bytes:
    """A file's text as UTF-8 with no byte order mark. ``advice`` is for when it does not decode."""
    try:
        utf8 = data if _is_utf8(data, encoding) else data.decode(encoding).encode()
    except UnicodeError as error:
        line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
        fact = f"{name}: line {line} is not valid {encoding.upper()}."
        raise ArenaError(fact, code="wrong_encoding", advice=advice, file=name, line=line) from None
    return utf8.removeprefix(codecs.BOM_UTF8)


def _is_utf8(data: bytes, encoding: str) -> bool:
    """Whether text needs no converting. Decoded whole, it could take four times its size."""
    if encoding not in ("ascii", "utf-8", "utf-8-sig"):
        return False
    blocks = (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
    try:
        deque(codecs.iterdecode(blocks, encoding), maxlen=0)
    except UnicodeError:
        return False
    return True


def clean_text(text: str) -> str:
    """Text that any database can store: a NUL or a lone surrogate becomes U+FFFD.

    Cut-off model output can end in half an emoji. Halves that belong together are joined.
    """
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def comparable(text: str) -> str:
    """Text without the differences that saving it makes and that a reader cannot see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        text = text.replace("\xa0", " ").replace("\u2007", " ").replace("\u202f", " ")
        text = text.strip().strip("\u200b\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def quoted(text: str) -> str:
    """Text from a file, made short and harmless enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str], limit: int = 8) -> str:
    """The first few of some texts from a file, for a message."""
    items = list(texts)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + more


def counted(number: int, noun: str) -> str:
    """As in "1 vote" and "1,200 votes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """``text`` on one line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
