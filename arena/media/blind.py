"""A file's blind copy and description. Its kind is told from its content, never from its name."""

import hashlib
import re

from arena.errors import ArenaError
from arena.store.media import Media

_STARTS_AS_SOUND = re.compile(
    rb"(?s)(?:RIFF|RF64).{4}WAVE|FORM.{4}AIF|fLaC|OggS|ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"
)
_STARTS_AS_IMAGE = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|GIF8|RIFF.{4}WEBP|II\*\0|MM\0\*")


def blind_copy(data: bytes) -> tuple[Media, bytes]:
    """The description and the copy. An error's words follow the file's name in a sentence."""
    sha256 = hashlib.sha256(data).hexdigest()
    # Each library is imported late, so that nothing else waits for it.
    if _STARTS_AS_SOUND.match(data):
        from arena.media.sounds import blind_sound

        if sound := blind_sound(data):
            measured = sound.seconds, sound.gain, sound.loudness
            return Media("sound", sha256, sound.suffix, None, None, *measured), sound.content
    else:
        from arena.media.images import blind_image

        if image := blind_image(data):
            content, suffix, size = image
            return Media("image", sha256, suffix, *size), content
    raise _unreadable(data)


def _unreadable(data: bytes) -> ArenaError:
    if not data or _STARTS_AS_SOUND.match(data) or _STARTS_AS_IMAGE.match(data):
        fault = "is damaged, cut short or empty. Save or download it again."
        return ArenaError(fault, code="damaged_media")
    if b"<svg" in data[:4096].lower():
        fault = "is an SVG, which can hold scripts and name its maker. Save it as PNG."
        return ArenaError(fault, code="svg_image")
    fault = "is in no format that can be read. Save an image as PNG, JPEG, WebP, AVIF, GIF, BMP "
    if data.startswith(b"version https://git-lfs"):
        fault = "is only a Git LFS pointer. Fetch the files themselves with `git lfs pull`."
    else:
        fault += "or TIFF, and a sound as WAV, FLAC, MP3, Ogg or AIFF."
    return ArenaError(fault, code="unknown_media_format")
