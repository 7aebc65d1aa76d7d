import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

import polyfuse
from polyfuse.datasets.samples import Sample
from polyfuse.report.rttm import RttmWriter
from polyfuse.report.turns import show_turns
from polyfuse.storage.timelines import Turn


def fields(writer, sample, label=None):
    found = writer.line(sample, Turn(sample.name, 0, 1, label, None)).split()
    assert len(found) == 10
    return found


def ids(paths):
    samples = [Sample(Path(path)) for path in paths]
    writer = RttmWriter(samples, [])
    return [fields(writer, sample)[1] for sample in samples]


def speakers(labels):
    sample = Sample(Path("rec.wav"))
    writer = RttmWriter([sample], labels)
    return [fields(writer, sample, label)[7] for label in [*labels, None]]


@pytest.mark.parametrize(
    "expected",
    [
        {"mon/rec.wav": "rec", "mon/a b.c.wav": "a_b.c", "tue/../mon/rec.wav": "rec"},
        {"a/mon/rec.wav": "mon_rec", "a/tue/rec.wav": "tue_rec", "a/tue/x.wav": "x"},
        {"rec.wav": "rec.wav", "rec.flac": "rec.flac"},
        {"mon/rec.wav": "mon_rec_2", "tue/rec.wav": "tue_rec", "mon_rec.wav": "mon_rec"},
        {"a b.wav": "a_b_2", "a_b.wav": "a_b", "caf\udce9.wav": r"caf\xe9"},
    ],
)
def test_a_file_keeps_its_stem_unless_another_has_it(expected):
    assert ids(expected) == list(expected.values())


def test_a_speaker_is_numbered_only_if_another_has_the_word():
    assert speakers(["Ann Lee"]) == ["Ann_Lee", "<unknown>"]
    found = speakers(["<unknown>", "Ann Lee", "Ann_Lee", "Ann_Lee_2"])
    assert found == ["<unknown>_2", "Ann_Lee_3", "Ann_Lee", "Ann_Lee_2", "<unknown>"]


@given(st.lists(st.text("a _2\xa0\t", min_size=1, max_size=3), unique=True, min_size=8))
def test_distinct_names_stay_distinct(names):
    assert len(set(speakers(names))) == len(names) + 1
    paths = [f"{folder}/{name}.wav" for folder in names[:3] for name in names]
    assert len(set(ids(paths))) == len(paths)


@pytest.fixture
def rttm(team, voices, capsys):
    """Give the file, channel and speaker of each line. call.wav has a voice on each side."""
    (rate, left), (_, right) = (wavfile.read(voices / f"test/voice-{n}/1.wav") for n in (1, 2))
    wavfile.write("call.wav", rate, np.stack([np.resize(x, 6 * rate) for x in (left, right)], 1))

    def printed(*paths):
        show_turns(polyfuse.timeline("team", paths, closed_set=True, jobs=1), "rttm")
        lines = map(str.split, capsys.readouterr().out.splitlines())
        return [(line[1], line[2], line[7]) for line in lines]

    return printed


def test_channels_and_stretches_of_a_file_share_its_id(rttm):
    Path("list.csv").write_text("path,start,end,channel\ncall.wav,0,3,1\ncall.wav,2.5,6,2\n")
    assert rttm("list.csv") == [("call", "1", "voice-1"), ("call", "2", "voice-2")]


def test_kaldi_segments_have_their_recordings_id(rttm):
    Path("wav.scp").write_text("sw.01 call.wav\n")
    Path("segments").write_text("a sw.01 0 3 0\nb sw.01 2.5 6 1\n")
    assert rttm("wav.scp") == [("sw.01", "1", "voice-1"), ("sw.01", "2", "voice-2")]
    Path("wav.scp").write_text("left call.wav\nright call.wav\n")
    Path("segments").write_text("a left 0 3 0\nb right 2.5 6 1\n")
    assert rttm("wav.scp") == [("call", "1", "voice-1"), ("call", "2", "voice-2")]


def test_two_kaldi_folders_may_use_one_id(rttm, voices):
    for day, voice in (("mon", "voice-1"), ("tue", "voice-2")):
        Path(day).mkdir()
        shutil.copy(voices / "test" / voice / "1.wav", f"{day}/rec.wav")
        Path(day, "wav.scp").write_text("rec rec.wav\n")
    expected = [("mon_rec", "1", "voice-1"), ("tue_rec", "1", "voice-2")]
    assert rttm("mon", "tue") == expected
    assert rttm("mon", "tue") == expected  # The store holds one timeline of that name.
