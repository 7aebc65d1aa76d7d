"""Files with flaws that players pass over: each must sound as the clean file does."""

import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from scipy import signal

from polyfuse import DataError
from polyfuse.audio import Recording
from tests.audio.sounds import RATE, encode

ID3V1 = b"TAG" + b"A title".ljust(125, b"\0")
LYRICS3 = b"LYRICSBEGINLYR03000" + b"la " * 1000 + b"003019LYRICS200" + ID3V1
CODECS = {"mp3": "libmp3lame", "aac": "aac", "m4a": "aac", "ts": "aac", "flac": "flac"}


def read(data, name="read"):
    Path(name).write_bytes(data)
    return np.concatenate([piece.samples for _, piece in Recording(Path(name)).pieces()])


def noise(count):
    return np.random.default_rng(0).bytes(count)


def id3v2(picture):
    field = b"APIC" + struct.pack(">IH", len(picture), 0) + picture
    return b"ID3\3\0\0" + bytes(len(field) >> 7 * at & 127 for at in (3, 2, 1, 0)) + field


def encoded(sound, suffix, **options):
    return encode(f"a.{suffix}", sound, CODECS[suffix], **options).read_bytes()


def delay(found, expected):
    """Return how many seconds late the last second of some sound is."""
    match = signal.correlate(found, expected[-RATE:], "valid").argmax()
    return (match - (len(expected) - RATE)) / RATE


@pytest.fixture
def sound(forms):
    return soundfile.read(forms / "same-speaker" / "plain.wav", dtype="float32")[0]


@pytest.mark.parametrize("index", ["0", "1"])
@pytest.mark.parametrize(
    "tail",
    [b"\n", bytes(500), bytes(99_000), LYRICS3, id3v2(noise(9000)) + ID3V1],
    ids=["newline", "zeros", "many zeros", "lyrics", "picture"],
)
def test_what_follows_an_mp3_is_not_sound(sound, tail, index):
    data = encoded(sound, "mp3", write_xing=index)
    clean, found = read(data), read(data + tail)
    np.testing.assert_array_equal(found[: len(clean)], clean)
    # After lyrics that are a fifth of the file, FFmpeg leaves the encoder's own padding on.
    assert len(found) - len(clean) <= (0.05 * RATE if tail is LYRICS3 else 0)


@pytest.mark.parametrize("suffix", ["mp3", "aac"])
@pytest.mark.parametrize("tail", [b"", ID3V1, LYRICS3], ids=["nothing", "id3v1", "lyrics"])
def test_tagged_files_joined_are_one_after_the_other(sound, suffix, tail):
    parts = [encoded(part, suffix) + tail for part in (sound, sound[::-1])]
    joined = b"".join(id3v2(noise(70_000)) + part for part in parts)
    np.testing.assert_array_equal(read(joined), np.concatenate([read(part) for part in parts]))


def test_joined_files_may_differ_in_rate_and_channels(sound):
    other = np.column_stack([signal.resample_poly(sound, 3, 1)] * 2)
    soundfile.write("b.mp3", other, 3 * RATE)
    first = encoded(sound, "mp3")
    found = read(first + id3v2(b"") + Path("b.mp3").read_bytes())[len(read(first)) :]
    assert np.corrcoef(found, sound)[0, 1] > 0.99


def test_a_joined_file_that_is_cut_or_ruined_is_refused(sound):
    data = encoded(sound, "mp3")
    for joined in (data + data[:6000], data[:6000] + data, data + id3v2(b"") + b"?" * 9000):
        with pytest.raises(DataError, match="cut short"):
            read(joined)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "GSM610"])
def test_a_wav_may_have_an_odd_byte(sound, subtype):
    soundfile.write("a.wav", sound[: 3 * 2**14], RATE, subtype)  # The byte is a packet by itself.
    data = bytearray(Path("a.wav").read_bytes())
    clean, start = read(data), data.index(b"data") + 8
    data[start - 4 : start] = struct.pack("<I", len(data) - start + 1)
    np.testing.assert_array_equal(read(data + b"\1"), clean)


@pytest.mark.parametrize("left", [b"", b"LIST\xa0\x0f\0\0INFO"])
def test_a_wav_may_lose_its_last_tag_but_none_of_its_sound(forms, sound, left):
    data = bytearray((forms / "same-speaker" / "plain.wav").read_bytes())
    data[4:8] = struct.pack("<I", len(data) + 4000)
    np.testing.assert_array_equal(read(data + left), sound)
    with pytest.raises(DataError, match="cut short"):
        read(data[:-200])


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("filler", [bytes, noise])
def test_a_little_damage_moves_nothing_and_much_is_refused(sound, suffix, filler):
    data = encoded(sound, suffix)
    start = len(data) // 4

    def spoilt(count):
        return data[:start] + filler(count) + data[start + count :]

    # Bare AAC has neither a clock nor frames of one size, so its loss is known to a frame.
    slack = 1024 / RATE if suffix == "aac" else 0
    assert abs(delay(read(spoilt(len(data) // 40)), read(data))) <= slack
    with pytest.raises(DataError, match=r"damaged, with [12]\.\d s of"):
        read(spoilt(len(data) * 2 // 5))


def test_a_lost_ogg_page_moves_nothing(sound):
    soundfile.write("a.ogg", np.concatenate([*[sound] * 6, sound[::-1]]), RATE)
    data = bytearray(Path("a.ogg").read_bytes())
    clean = read(data)
    data[len(data) // 2] ^= 1
    assert abs(delay(read(data), clean)) < 0.04


def test_noise_in_place_of_an_mp3s_end_is_refused(sound):
    with pytest.raises(DataError, match="damaged"):
        read(encoded(sound, "mp3", write_xing="0")[:6000] + noise(6000))


@pytest.mark.parametrize("suffix", ["aac", "flac"])
def test_a_cut_within_the_last_packet_is_refused(sound, suffix):
    with pytest.raises(DataError, match="cut short"):
        read(encoded(sound, suffix)[:-100])


def video(tracks, default=0):
    """Return a Matroska video. A track is its sound, or None if it is empty."""
    with av.open("a.mkv", "w") as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16)
        streams = [container.add_stream("flac", rate=RATE, layout="mono") for _ in tracks]
        streams[default].disposition = av.stream.Disposition.default
        container.mux([*picture.encode(av.VideoFrame(16, 16)), *picture.encode(None)])
        for stream, sound in zip(streams, tracks, strict=True):
            if sound is not None:
                frame = av.AudioFrame.from_ndarray(np.int16([sound * 2**15]), layout="mono")
                frame.sample_rate, frame.pts = RATE, 0
                container.mux([*stream.encode(frame), *stream.encode(None)])
    return Path("a.mkv").read_bytes()


def test_a_videos_default_track_is_heard(sound):
    for default, expected in enumerate([sound, -sound]):
        np.testing.assert_array_equal(read(video([sound, -sound], default)), expected)


def test_a_track_with_no_sound_is_passed_over(sound):
    dither = np.random.default_rng(0).integers(-1, 2, len(sound)) / 2**15
    for first in (None, 0 * sound, dither):
        np.testing.assert_array_equal(read(video([first, sound])), sound)
    np.testing.assert_array_equal(read(video([None, dither])), dither)


def test_a_track_that_cannot_be_decoded_is_passed_over(sound):
    data = video([-sound, sound])
    for codec in (
        b"A_WHAT",
        b"A_AC3\0",
    ):  # One has no decoder, and the other fails at every packet.
        np.testing.assert_array_equal(read(data.replace(b"A_FLAC", codec, 1)), sound)
    with pytest.raises(DataError, match="cannot decode"):
        read(data.replace(b"A_FLAC", b"A_WHAT"))
