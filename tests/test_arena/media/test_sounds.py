"""The blind copies of sounds, and their loudness."""

from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
import soundfile

from arena.errors import ArenaError
from arena.media.blind import blind_copy
from arena.media.shown import LOUDNESS, LOWEST_LOUDNESS, shown_alone, shown_pair
from arena.media.sounds import RATE, loudness
from arena.store import media
from tests.media import clip, recorded


def samples(content):
    return soundfile.read(BytesIO(content), dtype="float32", always_2d=True)[0]


def tone(*parts):
    """A stereo tone of 1 kHz, from parts of (dBFS, seconds)."""
    peaks = np.concatenate([np.full(round(s * RATE), 10 ** (db / 20)) for db, s in parts])
    return np.stack([peaks * np.sin(2 * np.pi * 1000 * np.arange(len(peaks)) / RATE)] * 2, axis=1)


@pytest.fixture
def add(folder):
    def adding(*files):
        with folder.db.write() as connection:
            copies = zip(files, map(blind_copy, files), strict=True)
            return [media.add(connection, about, data, copy) for data, (about, copy) in copies]

    return adding


@pytest.mark.parametrize(
    "parts", [[(-23, 2)], [(-72, 1), (-36, 1), (-23, 20), (-36, 1), (-72, 1)], [(-23, 0.1)]]
)
def test_the_meter_reads_the_standards_tone_and_gates_out_what_is_quiet(parts):
    assert loudness(tone(*parts)) == pytest.approx(-23, abs=0.1)  # after EBU Tech 3341


@pytest.mark.parametrize("form", ["WAV", "FLAC", "OGG", "MP3", "AIFF"])
def test_a_copy_has_one_format_and_no_tags(form):
    tagged = clip(rate=22_050, form=form, artist="made-by-zebra", title="made-by-zebra")
    about, copy = blind_copy(tagged)
    assert b"zebra" in tagged
    assert copy[8:40] == blind_copy(recorded(tone((-9, 0.1)), RATE))[1][8:40]
    assert len(copy) == 44 + 4 * len(samples(copy))
    assert about.seconds == pytest.approx(0.5, abs=0.01)


def test_a_wav_that_was_streamed_with_no_length_is_read():
    data = clip()
    streamed = data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:]
    assert blind_copy(streamed)[1] == blind_copy(data)[1]


def streamed_mp3(mode, rate=44_100):
    """Three seconds that begin loudly, without the first frame, which would state their length."""
    sound, file = np.zeros(3 * rate), BytesIO()
    sound[: rate // 2] = np.random.default_rng(0).normal(0, 0.2, rate // 2)
    soundfile.write(file, sound, rate, format="MP3", bitrate_mode=mode, compression_level=0.5)
    data = file.getvalue()
    return data[data.index(b"\xff\xfb", 200) :]


def test_an_mp3_that_was_streamed_at_one_bit_rate_is_read_whatever_its_tags_say():
    tag = b"ID3\3\0\0\0\0\x10\0" + b"TIT2\0\0\0\5\0\0\0Info".ljust(2_048, b"\0")
    data = streamed_mp3("CONSTANT")
    for one in (data, tag + data + b"TAG".ljust(128, b"\0")):
        assert blind_copy(one)[0].seconds == pytest.approx(3, abs=0.1)


def test_a_clip_that_would_be_cut_off_is_refused():
    joined = (clip(0, 3, form=form) + clip(1, 3, form=form) for form in ("MP3", "OGG"))
    for data in (streamed_mp3("VARIABLE"), *joined):
        with pytest.raises(ArenaError, match="longer than it says"):
            blind_copy(data)


@pytest.mark.filterwarnings("error")
def test_a_damaged_header_prints_no_traceback():
    data = clip(form="AIFF")
    for at in range(12, 54):
        with suppress(ArenaError):
            assert blind_copy(data[:at] + b"\xff" + data[at + 1 :])[0].kind == "sound"


def test_a_pair_has_one_length_and_one_loudness_unless_that_is_turned_off(folder, add):
    ids = add(recorded(tone((-3, 0.5)), RATE), recorded(tone((-40, 1)), RATE))
    for level, expected in ((True, [LOUDNESS] * 2), (False, [-3, -40])):
        a, b = (one.content for one in shown_pair(folder.db, *ids, level=level))
        assert (len(a), a[:40]) == (len(b), b[:40])
        assert [len(samples(one)) / RATE for one in (a, b)] == [0.5, 1]
        assert [loudness(samples(one)) for one in (a, b)] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("quiet", "rival"), [(-26, None), (-50, LOWEST_LOUDNESS)])
def test_where_a_peak_prevents_the_level_both_are_quieter_and_none_clips(folder, add, quiet, rival):
    peaky = tone((quiet, 1))
    peaky[0] = 0.99
    ids = add(recorded(peaky, RATE), clip())
    a, b = (samples(one.content) for one in shown_pair(folder.db, *ids, level=True))
    assert 0.85 < np.abs(a).max() < 0.9
    assert loudness(b) == pytest.approx(rival or loudness(a), abs=0.1)


def test_silence_and_a_single_sample_do_not_fail(folder, add):
    silent, short, usual = add(recorded(np.zeros(8_000)), recorded(np.array([0.5])), clip())
    a, b = (samples(one.content) for one in shown_pair(folder.db, silent, usual, level=True))
    assert not a.any()
    assert loudness(b) == pytest.approx(LOUDNESS, abs=0.1)
    assert len(samples(shown_alone(folder.db, short, level=True).content)) == 3


def test_real_speech_is_measured_as_pyloudnorm_does_and_levelled(folder, add, shared_data):
    for name, by_pyloudnorm in {"fast_pitch": -15.20, "glow-tts": -14.50, "vits": -10.98}.items():
        data = (shared_data / "speech" / f"{name}.wav").read_bytes()
        about = blind_copy(data)[0]
        assert about.loudness - about.gain == pytest.approx(by_pyloudnorm, abs=0.05)
        heard = samples(shown_alone(folder.db, *add(data), level=True).content)
        assert loudness(heard) == pytest.approx(LOUDNESS, abs=0.05)
