from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from polyfuse import DataError
from polyfuse.audio import Recording
from tests.audio.sounds import RATE, encode

STEREO = np.random.default_rng(0).integers(-9000, 9000, (9 * RATE + 7, 2)) / 2**15
MONO = STEREO[:, 0]


def saved(sound, name="a.wav", subtype=None, rate=RATE):
    whole = sound if subtype in ("FLOAT", "DOUBLE") else np.int16(sound * 2**15)
    soundfile.write(name, whole, rate, subtype)
    return Path(name)


def content(path, channel=None):
    return Recording(path, channel).content()


@pytest.mark.parametrize("sound", [MONO, STEREO], ids=["mono", "stereo"])
def test_lossless_copies_have_one_content(sound):
    forms = [("wav", "PCM_24"), ("wav", "FLOAT"), ("wav", "DOUBLE"), ("flac", None), ("aiff", None)]
    found = {content(saved(sound, f"b.{suffix}", subtype)) for suffix, subtype in forms}
    assert found == {content(saved(sound))}


def test_tags_packets_and_a_doubled_channel_do_not_count():
    with soundfile.SoundFile("tagged.flac", "w", RATE, 2) as file:
        file.title = "Copy"
        file.write(np.int16(np.column_stack([MONO, MONO]) * 2**15))
    copies = [Path("tagged.flac"), encode("a.mka", MONO, "flac"), encode("a.m4a", MONO, "alac")]
    assert set(map(content, copies)) == {content(saved(MONO))}


def test_any_other_sound_has_another_content():
    edited = STEREO.copy()
    edited[-1, 1] += 2**-15
    found = {content(saved(sound)) for sound in (STEREO, edited, MONO, MONO[:-1], MONO[1:])}
    assert len(found | {content(saved(MONO, rate=8000))}) == 6


@pytest.mark.parametrize("channel", [None, 1, 2])
@pytest.mark.parametrize("stretches", [[(0, None)], [(1, 2)], [(5, 6), (0, 1)], [(8, 99), (0, 1)]])
def test_content_is_the_same_whatever_was_heard(channel, stretches):
    recording = Recording(saved(STEREO), channel)
    heard = [next(recording.pieces(*bounds))[1].samples for bounds in stretches]
    assert recording.content() == content(Path("a.wav"))
    np.testing.assert_array_equal(next(recording.pieces(*stretches[-1]))[1].samples, heard[-1])


@pytest.mark.parametrize("end", [None, 1])
def test_content_decodes_nothing_twice(monkeypatch, end):
    expected = content(saved(MONO))
    recording = Recording(Path("a.wav"))
    list(recording.pieces(0, end))
    monkeypatch.delattr(av, "open")
    assert recording.content() == expected


def test_a_file_that_failed_has_no_content():
    path = saved(MONO)
    path.write_bytes(path.read_bytes()[:200_000])
    recording = Recording(path)
    for read in (lambda: list(recording.pieces()), recording.content):
        with pytest.raises(DataError, match="cut short"):
            read()
