"""Sound in memory must give the samples that it gives as a file."""

import io
import os
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy.io import wavfile

from polyfuse import DataError, UsageError
from polyfuse.audio import Recording, Sound
from polyfuse.core.keys import file_digest

NOISE = np.random.default_rng(0).uniform(-1, 1, (70_000, 2))
NOISE[2**16 :, 1] = -NOISE[2**16 :, 0]  # Channels that cancel are mixed in their own way.


def heard(source, channel=None):
    recording = Recording(source, channel)
    pieces = [(at, piece.rate, piece.samples.tobytes()) for at, piece in recording.pieces()]
    return hash(tuple(pieces)), recording.content()


def as_wav(array, rate=8000):
    wavfile.write("a.wav", rate, array)
    return Path("a.wav")


def as_type(dtype):
    if np.dtype(dtype).kind == "f":
        return NOISE.astype(dtype)
    return ((NOISE + (np.dtype(dtype).kind == "u")) * (np.iinfo(dtype).max // 2)).astype(dtype)


def piped(data):
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    return os.fdopen(reader, "rb", buffering=0)


def test_every_format_is_the_same_as_bytes(forms):
    for path in (forms / "same-speaker").iterdir():
        sound = Sound.of(path.read_bytes())
        assert heard(sound) == heard(path)
        assert sound.digest() == file_digest(path)


def test_any_holder_of_bytes_will_do(monkeypatch):
    data = as_wav(as_type("i2")[:500]).read_bytes()
    with piped(data) as pipe, piped(data) as other, tempfile.SpooledTemporaryFile() as written:
        written.write(data)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(other))
        for holder in (bytearray(data), memoryview(data), pipe, sys.stdin, written, written):
            assert heard(Sound.of(holder)) == heard(Path("a.wav"))
        assert written.tell() == len(data)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "i8", "f4", "f8"])
def test_an_array_is_the_same_as_its_wav(dtype):
    stereo = as_type(dtype)
    swapped = stereo.astype(stereo.dtype.newbyteorder())
    for channel in (None, 2):
        found = {heard(Sound.of(array, 8000), channel) for array in (stereo, stereo.T, swapped)}
        assert found == {heard(as_wav(stereo), channel)}
    mono = stereo[:, 0]
    found = {heard(Sound.of(array, 8000.0)) for array in (mono, mono[None], mono[:, None])}
    assert found == {heard(as_wav(mono))}


def test_other_arrays_are_the_same_as_a_wav_that_holds_them():
    short, wide, half = as_type("i2"), as_type("i4"), as_type("f2")
    for array, saved in [
        (as_type("i1"), as_type("i1").astype("i2") * 256),
        ((short.astype("i4") + 2**15).astype("u2"), short),
        (half, half.astype("f4")),
        (short.tolist(), short),
        (wide.tolist(), wide),
        (NOISE.tolist(), NOISE),
        (pandas.DataFrame(short), short),
    ]:
        assert heard(Sound.of(array, np.int64(8000))) == heard(as_wav(saved))


def test_a_sound_is_a_value():
    array = as_type("f4")
    sound = Sound.of(array, 8000)
    array[0] = 0
    assert {pickle.loads(pickle.dumps(sound)), Sound.of(as_type("f4"), 8000)} == {sound}
    others = [Sound.of(array, 8000), Sound.of(array, 16_000), Sound.of(array.T.ravel(), 8000)]
    assert len({each.digest() for each in [sound, *others]}) == 4
    assert len(repr(sound)) < 100


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [
        (NOISE, None, "needs its sampling rate"),
        (NOISE, 44.1, "whole number of Hz"),
        (NOISE, "8000", "whole number of Hz"),
        (b"RIFF", 8000, "only with an array"),
        (io.BytesIO(b"RIFF"), 8000, "only with an array"),
        (io.StringIO("RIFF"), None, "open as text"),
        (np.zeros((2, 2, 9)), 8000, r"shape \(2, 2, 9\)"),
        ([[0.5], [0.5, 0.5]], 8000, "does not make an array"),
        (NOISE * 1j, 8000, "not complex"),
        (None, None, "NoneType is not audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_call_is_explained(audio, rate, cause):
    with pytest.raises(UsageError, match=cause):
        Sound.of(audio, rate)


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [
        ([0.5, np.nan], 8000, "<array> as audio: it holds NaN"),
        ([0.5, 1e300], 8000, "infinite"),
        ([], 8000, "no samples"),
        ([0.5, 0.5], 16, "rate is 16 Hz"),
        (np.zeros((65, 99)), 8000, "65 channels"),
        (np.zeros(99), 8000, "no channel 2"),
        (b"", None, "<bytes> as audio: it is empty"),
        (b"ffconcat version 1.0\nfile a.wav\n", None, "Cannot read <bytes>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sound_is_checked_as_a_file_is(audio, rate, cause):
    as_wav(NOISE[:99])
    with pytest.raises(DataError, match=cause):
        heard(Sound.of(audio, rate), 2)


def test_a_file_object_is_named_and_seen_to_be_cut():
    Path("cut.wav").write_bytes(as_wav(NOISE).read_bytes()[:9000])
    with Path("cut.wav").open("rb") as file, pytest.raises(DataError, match=r"cut\.wav.*cut short"):
        heard(Sound.of(file))
    with pytest.raises(DataError, match="closed"):
        Sound.of(file)
