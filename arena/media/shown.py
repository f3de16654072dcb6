"""The bytes that a browser is given for an image or a sound, alone or as one side of a pair.

These take from milliseconds to seconds, so a server calls them in a thread, and only when the
browser asks for the file. It must not compress the result, or the lengths would differ again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256, shake_128

from arena.media.sounds import turned_down
from arena.store import media as store
from arena.store.engine.database import Database
from arena.store.media import Media

LOUDNESS = -20.0
"""What clips are levelled to, in LUFS."""
LOWEST_LOUDNESS = -32.0
"""A clip whose peaks keep it quieter takes its rival down with it, but no further than this."""

_HEADROOM = 1.0


@dataclass(frozen=True)
class ShownFile:
    content: bytes
    content_type: str


def shown_pair(
    db: Database, a: int, b: int, *, level: bool, secret: bytes = b""
) -> tuple[ShownFile, ShownFile]:
    """Two media by id, with one length in bytes, and one pixel size or, with ``level``, loudness.

    ``level`` is ``voting.level_loudness``. A ``secret`` that differs in each battle makes the
    length differ too, so that it does not mark a file that comes again.
    """
    first, second = _shown(db, [a, b], level, secret)
    return first, second


def shown_alone(db: Database, media_id: int, *, level: bool, secret: bytes = b"") -> ShownFile:
    """A prompt's image or sound, or a response's where it has no rival."""
    return _shown(db, [media_id], level, secret)[0]


def _shown(db: Database, ids: list[int], level: bool, secret: bytes) -> list[ShownFile]:
    with db.read() as connection:
        described = store.described(connection, ids)
        copies = [store.content(connection, number, "blind") for number in ids]
    media = [described[number] for number in ids]
    if media[0].kind == "sound":
        parts = zip(copies, _reductions(media, level), _fillers(copies, secret), strict=True)
        return [ShownFile(turned_down(*part), "audio/wav") for part in parts]
    from arena.media.images import at_one_size  # late, so that nothing else waits for Pillow

    size = max(one.width or 0 for one in media), max(one.height or 0 for one in media)
    copies = at_one_size(copies, size)
    filled = zip(copies, _fillers(copies, secret), strict=True)
    return [ShownFile(copy + filler, "image/png") for copy, filler in filled]


def _fillers(copies: Sequence[bytes], secret: bytes) -> list[bytes]:
    """What makes each copy as long as the longest and, with a secret, up to a quarter longer.

    It is noise, as a proxy that compresses would take zeros out again.
    """
    length = max(map(len, copies))
    if secret:
        length += 4 * (int.from_bytes(sha256(secret).digest()) % (length // 16 + 1_000))
    return [shake_128(secret).digest(length - len(copy)) for copy in copies]


def _reductions(sounds: Sequence[Media], level: bool) -> list[float]:
    """By how many decibels each blind copy is turned down."""
    if not level:
        return [max(sound.gain or 0, 0) for sound in sounds]
    loudest = [sound.loudness - _HEADROOM for sound in sounds if sound.loudness is not None]
    target = max(min([LOUDNESS, *loudest]), LOWEST_LOUDNESS)
    return [0 if s.loudness is None else max(s.loudness - target, _HEADROOM) for s in sounds]
