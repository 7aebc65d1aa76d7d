from pathlib import Path

import pytest

import polyfuse
from polyfuse import DataError
from polyfuse.datasets.loading import listed_samples
from polyfuse.datasets.sources import open_source
from tests.helpers import cli, cli_json

GOOD = {
    "wav.scp": "r1 a.wav\n\nr2\tmy b.wav \n",
    "segments": "u1 r1 0 1.5\nu2 r1 1.5 -1\nu3 r2 0.25 3 1\n",
    "utt2spk": "u3 bo\r\nu1 ann\r\nu2 bo\r\n",
}


def write(folder, files):
    Path(folder).mkdir(exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text)
    return folder


def of_recordings(folder, files):
    names = {f"{file.parent.name}-{file.stem}": file for file in sorted(files)}
    scp = "".join(f"{name} {file}\n" for name, file in names.items())
    speakers = "".join(f"{name} {file.parent.name}\n" for name, file in names.items())
    return write(folder, {"wav.scp": scp, "utt2spk": speakers})


def test_segments_and_paths_from_either_place():
    Path("a.wav").write_text("a")
    samples = open_source(write("data", {**GOOD, "my b.wav": "b"})).dataset("train").samples
    assert [(s.id, str(s.path), s.label, s.session, s.start, s.end) for s in samples] == [
        ("u1", "a.wav", "ann", "r1", 0, 1.5),
        ("u2", "a.wav", "bo", "r1", 1.5, None),
        ("u3", "data/my b.wav", "bo", "r2", 0.25, 3),
    ]
    assert [s.name for s in listed_samples("data/wav.scp")] == ["u1", "u2", "u3#channel=2"]
    Path("data/a.wav").write_text("another")
    with pytest.raises(DataError, match=r"line 1: 'a\.wav' may be .* or "):
        listed_samples("data")


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("wav.scp", "r3 x.ark:123", "inside an archive"),
        ("wav.scp", "r3 -", "standard input"),
        ("wav.scp", "r3", "nothing follows the id"),
        ("wav.scp", "r1 c.wav", "'r1' is on line 1 too"),
        ("segments", "u4 r9 0 1", "'r9' is not in wav.scp"),
        ("segments", "u4 r1 2 1", "no stretch of time"),
        ("segments", "u4 r1 2", "UTTERANCE RECORDING START END"),
        ("segments", "u4 r1 0 1", "'u4' has no speaker in utt2spk"),
        ("utt2spk", "u4 ann", "'u4' is not in segments"),
    ],
)
def test_a_bad_line_is_named(name, line, message):
    write("data", {**GOOD, "a.wav": "a", "my b.wav": "b", name: GOOD[name] + line})
    with pytest.raises(DataError, match=f"{name}, line 4: .*{message}"):
        open_source("data").dataset("train")


def test_only_training_needs_speakers_and_every_file():
    write("data", {"wav.scp": "u1 gone.wav"})
    assert [s.id for s in listed_samples("data")] == ["u1"]
    with pytest.raises(DataError, match=r"wav\.scp, line 1: there is no file 'gone\.wav'"):
        open_source("data").dataset("train")


def test_a_pipe_is_never_run():
    write("data", {"wav.scp": "u1 touch ran |", "utt2spk": "u1 ann"})
    said = cli("train", "data", "--name", "m", status=1).stderr
    assert "line 1: it is a command, and commands are never run" in said
    assert not Path("ran").exists()


def test_a_directory_is_the_same_data_as_its_folder(voices):
    kaldi = open_source(of_recordings("data", voices.glob("train/*/*.wav"))).dataset("train")
    assert kaldi.fingerprint == open_source(voices / "train").dataset("train").fingerprint


def test_commands_name_utterances_by_id(voices, team):
    of_recordings("test", voices.glob("test/*/1.wav"))
    names = [f"voice-{n}" for n in (1, 2, 3, 4)]
    segments = "".join(f"u-{name} {name}-1 0.25 -1\n" for name in names)
    write("test", {"segments": segments, "utt2spk": "".join(f"u-{n} {n}\n" for n in names)})
    found = cli_json("identify", "team", "test", "--closed-set", "--jobs", 1)
    assert [(each["sample"], each["label"]) for each in found] == [(f"u-{n}", n) for n in names]
    assert polyfuse.evaluate("team", "test", jobs=1)[-1].accuracy == 100
    claims = polyfuse.verify("team", "voice-2", "test", jobs=1)
    assert max(claims, key=lambda each: each.score).sample == "u-voice-2"
    Path("trials").write_text("voice-2 u-voice-2 target\n")
    [trial] = polyfuse.verify("team", trials="trials", root="test", jobs=1)
    assert trial.score == claims[1].score
    assert not polyfuse.enroll("team", "voice-2", "test", jobs=1).is_new
