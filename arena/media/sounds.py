"""A sound's blind copy, a 16-bit stereo WAV at 48 kHz with no tags, and its loudness.

The copy is stored as loud as its peak allows, so that levelling only ever turns it down.
"""

import math
import re
import struct
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from arena.errors import ArenaError

MAX_SECONDS = 300
RATE = 48_000

_RATES = range(4_000, 192_001)
_SUFFIXES = {"WAV": "wav", "WAVEX": "wav", "RF64": "wav", "AIFF": "aiff"}
_SUFFIXES |= {"FLAC": "flac", "OGG": "ogg", "MP3": "mp3"}
_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_SAMPLES_AT_ONCE = 1 << 20
_MP3_LENGTH = re.compile(rb"\0{7}(?:Xing|Info)")
_LAST_MP3_FRAME = 2_000
"""Bytes. With a tag, so much of a whole file may stay unread."""
# ITU-R BS.1770-4, tables 1 and 2: the K-weighting at 48 kHz, as second-order sections.
_K_WEIGHTING = (
    (1.53512485958697, -2.69169618940638, 1.19839281085285, 1, -1.69065929318241, 0.73248077421585),
    (1, -2, 1, 1, -1.99004745483398, 0.99007225036621),
)
_SILENCE = -70.0

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class BlindSound:
    content: bytes
    suffix: str
    seconds: float
    gain: float
    loudness: float | None


class _SoundBytes(BytesIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """A damaged file may lead before its start, and an error here would print a traceback."""
        return super().seek(offset if whence else max(offset, 0), whence)


def blind_sound(data: bytes) -> BlindSound | None:
    """The blind copy, or None if this is no sound."""
    from scipy.signal import resample_poly  # late, since serving a sound needs neither library

    if not (decoded := _decoded(data)):
        return None
    samples, rate, suffix = decoded
    if rate != RATE:
        # The default window would leave audible images of the highest frequencies.
        samples = resample_poly(samples, RATE, rate, window=("kaiser", 9.0)).astype(np.float32)
    samples = np.broadcast_to(samples, (len(samples), 2))
    level = loudness(samples)
    peak = float(max(samples.max(), -samples.min()))
    scale = 1 / (max(peak, 1) if level is None else peak)
    gain = 20 * math.log10(scale)
    frames = np.rint(samples * np.float32(scale * 32_767)).astype("<i2").tobytes()
    level = None if level is None else level + gain
    return BlindSound(_wav(frames), suffix, len(samples) / RATE, gain, level)


def _decoded(data: bytes) -> tuple[Samples, int, str] | None:
    """The samples, with a column for each channel, their rate, and the format's suffix."""
    import soundfile

    try:
        file = soundfile.SoundFile(source := _SoundBytes(data))
    except soundfile.LibsndfileError:
        return None
    with file:
        if file.format not in _SUFFIXES:
            return None
        if _is_cut_short(data):
            raise _damaged()
        _check(file.frames, file.samplerate, file.channels)
        try:
            samples = file.read(dtype="float32", always_2d=True)
        except soundfile.LibsndfileError:
            raise _damaged() from None
        # An MP3 that does not state its length has it estimated.
        stated = file.format != "MP3" or _MP3_LENGTH.search(data)
        if not len(samples) or (stated and len(samples) < file.frames):
            raise _damaged()
        if not np.abs(samples).max() < 1e6:
            raise _damaged()
        if _goes_on(data, file.format, source.tell()):
            fault = (
                "is longer than it says, so only its start would play. It may have been streamed, "
                "or joined from parts. Convert it to WAV or FLAC."
            )
            raise ArenaError(fault, code="sound_goes_on")
        return samples, file.samplerate, _SUFFIXES[file.format]


def _check(frames: int, rate: int, channels: int) -> None:
    """Refuse by the header alone, before any sample is decoded."""
    if channels > 2 or rate not in _RATES:
        fault = (
            f"has {channels} channels at {rate:,} Hz. Save it in mono or stereo, at "
            f"{_RATES[0]:,} to {_RATES[-1]:,} Hz."
        )
        raise ArenaError(fault, code="unknown_media_format")
    if frames >= 1 << 62:
        fault = "does not say how long it is, and may be cut short. Save it again."
        raise ArenaError(fault, code="damaged_media")
    if frames > MAX_SECONDS * rate:
        fault = f"lasts longer than the limit of {MAX_SECONDS} seconds. Shorten it."
        raise ArenaError(fault, code="sound_too_long", limit=MAX_SECONDS)


def _is_cut_short(data: bytes) -> bool:
    """Whether a file ends before its container does. libsndfile would read what there is."""
    if data.startswith(b"OggS"):
        page = data[data.rfind(b"OggS\0") :]
        if len(page) < 27:
            return True
        return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]) or not page[5] & 4
    if not data.startswith((b"RIFF", b"FORM")):
        return False
    stated = int.from_bytes(data[4:8], "little" if data.startswith(b"RIFF") else "big")
    # A server that streams speech cannot know the length, and writes a huge one.
    return len(data) < stated < 0x7F00_0000


def _goes_on(data: bytes, form: str, read: int) -> bool:
    """Whether more sound follows the bytes that were ``read``. libsndfile would pass over it."""
    if form == "OGG":
        return data.count(b"OggS\0\2") > 1  # the first page of a stream
    more = len(data) - read > _LAST_MP3_FRAME + len(data) // 200
    return form == "MP3" and more and data.startswith((b"\xff", b"ID3", b"TAG"), read)


def _damaged() -> ArenaError:
    fault = "is damaged, cut short or empty. Save or download it again."
    return ArenaError(fault, code="damaged_media")


def loudness(samples: Samples) -> float | None:
    """Integrated loudness in LUFS (ITU-R BS.1770-4) of samples at 48 kHz. Silence has none.

    A clip shorter than the standard's block of 400 ms is taken as one block.
    """
    from scipy.signal import sosfilt

    power = np.zeros(len(samples))
    for channel in samples.T:
        power += sosfilt(np.array(_K_WEIGHTING), channel) ** 2
    step = RATE // 10
    if len(power) < 4 * step:
        blocks = power.mean(keepdims=True)
    else:
        steps = power[: len(power) // step * step].reshape(-1, step).mean(axis=1)
        blocks = np.convolve(steps, np.full(4, 0.25), "valid")
    blocks = blocks[blocks > 10 ** ((_SILENCE + 0.691) / 10)]
    if not len(blocks):
        return None
    return -0.691 + 10 * math.log10(blocks[blocks > blocks.mean() / 10].mean())


def turned_down(copy: bytes, decibels: float, filler: bytes) -> bytes:
    """A blind copy, quieter by so much, with ``filler`` in a chunk that players pass over."""
    samples = np.frombuffer(copy, "<i2", offset=_HEADER.size).copy()
    scale = np.float32(10 ** (-decibels / 20))
    for start in range(0, len(samples), _SAMPLES_AT_ONCE):
        part = samples[start : start + _SAMPLES_AT_ONCE]
        part[:] = np.rint(part * scale)
    return _wav(samples.tobytes(), struct.pack("<4sI", b"JUNK", len(filler)) + filler)


def excerpt(wav: bytes, seconds: float) -> bytes:
    """The start of a WAV file, as an MP3 of at most 128 kbit/s."""
    import soundfile

    samples, rate = soundfile.read(BytesIO(wav), frames=round(seconds * RATE))
    file = BytesIO()
    soundfile.write(
        file, samples, rate, format="MP3", compression_level=0.7, bitrate_mode="CONSTANT"
    )
    return file.getvalue()


def _wav(frames: bytes, filler: bytes = b"") -> bytes:
    size = _HEADER.size - 8 + len(frames) + len(filler)
    layout = 16, 1, 2, RATE, 4 * RATE, 4, 16  # plain PCM, two channels of 16 bits
    header = _HEADER.pack(b"RIFF", size, b"WAVEfmt ", *layout, b"data", len(frames))
    return b"".join((header, frames, filler))
