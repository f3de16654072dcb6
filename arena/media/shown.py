"""The bytes that a browser is given for an image or a sound, alone or as one side of a pair.

These take from milliseconds to seconds, so a server calls them in a thread, and only when the
browser asks for the file. It must not compress the result, or the lengths would differ again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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


def shown_pair(db: Database, a: int, b: int, *, level: bool) -> tuple[ShownFile, ShownFile]:
    """Two media by id, with one length in bytes, and one pixel size or, with ``level``, loudness.

    ``level`` is ``voting.level_loudness``. To serve one side, call this and drop the other: the
    time that it takes is then the same for both.
    """
    first, second = _shown(db, [a, b], level)
    return first, second


def shown_alone(db: Database, media_id: int, *, level: bool) -> ShownFile:
    """A prompt's image or sound, or a response's where it has no rival."""
    return _shown(db, [media_id], level)[0]


def pair_size(images: Sequence[Media]) -> tuple[int, int]:
    """The width and height at which these images are all shown. None is made smaller."""
    return max(image.width or 0 for image in images), max(image.height or 0 for image in images)


def _shown(db: Database, ids: list[int], level: bool) -> list[ShownFile]:
    with db.read() as connection:
        described = store.described(connection, ids)
        copies = [store.content(connection, number, "blind") for number in ids]
    media = [described[number] for number in ids]
    if media[0].kind == "sound":
        length = max(map(len, copies))
        return [
            ShownFile(turned_down(copy, decibels, length), "audio/wav")
            for copy, decibels in zip(copies, _reductions(media, level), strict=True)
        ]
    from arena.media.images import at_one_size  # late, so that nothing else waits for Pillow

    copies = at_one_size(copies, pair_size(media))
    length = max(map(len, copies))
    return [ShownFile(copy.ljust(length, b"\0"), "image/png") for copy in copies]


def _reductions(sounds: Sequence[Media], level: bool) -> list[float]:
    """By how many decibels each blind copy is turned down."""
    if not level:
        return [max(sound.gain or 0, 0) for sound in sounds]
    loudest = [sound.loudness - _HEADROOM for sound in sounds if sound.loudness is not None]
    target = max(min([LOUDNESS, *loudest]), LOWEST_LOUDNESS)
    return [0 if s.loudness is None else max(s.loudness - target, _HEADROOM) for s in sounds]
