"""Files that are cut short, that lie, or that are no files at all."""

import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from polyfuse import DataError
from polyfuse.audio import Recording
from polyfuse.audio.clips import speech_clips
from tests.audio.sounds import encode


def seconds(path):
    return sum(piece.seconds for _, piece in Recording(Path(path)).pieces())


@pytest.fixture
def sound(forms):
    return soundfile.read(forms / "same-speaker" / "plain.wav")[0]


@pytest.mark.parametrize("share", [0.5, 0.85])
@pytest.mark.parametrize(
    "pattern", ["plain*", "RF64*", "*stereo.flac", "*.mp3", "*.m4a", "*.ogg", "*.webm", "*.sph"]
)
def test_a_file_cut_short_is_reported(forms, pattern, share):
    [path] = (forms / "same-speaker").glob(pattern)
    assert seconds(path) == pytest.approx(4, abs=0.02)
    data = path.read_bytes()
    Path(path.name).write_bytes(data[: int(share * len(data))])
    with pytest.raises(DataError, match="cut short"):
        seconds(path.name)


def test_an_m4a_with_its_index_first_is_reported_too(sound):
    path = encode("a.m4a", sound, "aac", movflags="faststart")
    path.write_bytes(path.read_bytes()[:8000])
    with pytest.raises(DataError, match="cut short"):
        seconds(path)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_is_whole(forms, size):
    data = bytearray((forms / "same-speaker" / "plain.wav").read_bytes())
    data[4:8] = data[40:44] = struct.pack("<I", size)
    Path("a.wav").write_bytes(data)
    assert seconds("a.wav") == 4


def test_a_length_that_is_only_guessed_is_not_held_against_a_file(sound):
    # The first frames have a quarter of the bit rate, so the guess is far too long.
    parts = [
        encode("a.mp3", sound, "libmp3lame", rate, write_xing="0", id3v2_version="0").read_bytes()
        for rate in (16_000, 64_000)
    ]
    Path("a.mp3").write_bytes(b"".join(parts))
    assert seconds("a.mp3") == pytest.approx(8, abs=0.3)


@pytest.mark.parametrize(
    ("rate", "channels", "cause"),
    [(1, 1, "rate is 1 Hz"), (2_000_000, 1, "rate is 2000000 Hz"), (8000, 65, "65 channels")],
)
def test_audio_past_a_limit_is_refused(rate, channels, cause):
    soundfile.write("a.wav", np.zeros((100, channels)), rate)
    with pytest.raises(DataError, match=cause):
        seconds("a.wav")


def test_a_header_that_claims_weeks_is_refused(sound):
    soundfile.write("a.flac", sound, 16_000)
    data = bytearray(Path("a.flac").read_bytes())
    data[21] |= 0x0F  # The top bits of the number of samples.
    Path("a.flac").write_bytes(data)
    with pytest.raises(DataError, match="over 24 hours"):
        seconds("a.flac")


def test_a_pipe_is_never_waited_for():
    os.mkfifo("a.wav")
    with pytest.raises(DataError, match="not a regular file"):
        seconds("a.wav")


def test_a_streaming_playlist_opens_no_other_file(sound):
    encode("private.mp3", sound, "libmp3lame")
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:4", "#EXTINF:4,", "private.mp3", "#EXT-X-ENDLIST"]
    Path("list.m3u8").write_text("\n".join(lines))
    with pytest.raises(DataError, match=r"list\.m3u8"):
        seconds("list.m3u8")


def test_any_damage_gives_clips_or_a_data_error(forms):
    rng, survived = np.random.default_rng(0), 0
    paths = sorted((forms / "same-speaker").iterdir())
    for path in paths:
        for reach in (48, 48, 64, 1200, path.stat().st_size):
            data = np.fromfile(path, np.uint8)
            data[rng.integers(reach, size=3)] = rng.choice([0, 127, 255, rng.integers(256)], 3)
            data.tofile(path.name)
            with suppress(DataError):
                for start, piece in Recording(Path(path.name)).pieces():
                    for _, clip in speech_clips(piece, start, 2):
                        assert np.isfinite(clip.samples).all()
                survived += 1
    assert 0 < survived < 5 * len(paths)
