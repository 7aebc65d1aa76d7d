"""Calls, untidy folders and limits, on synthetic voices."""

import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse.datasets import checks
from polyfuse.datasets.folds import session_folds
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.datasets.sources import open_source
from tests.helpers import build, cli, cli_json


@pytest.fixture
def call(voices):
    sides = [soundfile.read(voices / "tune" / f"voice-{n}" / "1.wav")[0] for n in (1, 2)]
    length = min(map(len, sides))
    soundfile.write("call.wav", np.column_stack([side[:length] for side in sides]), 16_000)
    return "call.wav"


def test_every_command_can_pick_one_side_of_a_call(team, call):
    assert polyfuse.identify("team", call, channel=1)[0].label == "voice-1"
    [right] = cli_json("identify", "team", call, "--channel", 2)
    assert (right["sample"], right["label"]) == ("call.wav#channel=2", "voice-2")
    assert {turn.label for turn in polyfuse.timeline("team", call, channel=1)} == {"voice-1"}
    turns = cli_json("identify", "team", call, "--timeline", "--channel", 2)
    assert {turn["label"] for turn in turns} == {"voice-2"}
    assert cli_json("verify", "team", "voice-2", call, "--channel", 2)[0]["accepted"]
    Path("trials").write_text("voice-1 call.wav\nvoice-2 call.wav\n")
    found = polyfuse.verify("team", trials="trials", channel=1)
    assert [each.accepted for each in found] == [True, False]


def test_each_side_of_a_call_is_enrolled_once(team, call):
    assert cli_json("enroll", "team", "left", call, "--channel", 1)[0]["sounds_like"] == "voice-1"
    assert polyfuse.enroll("team", "right", call, channel=2).sounds_like == "voice-2"
    for channel in (1, None):
        with pytest.raises(polyfuse.DataError, match="already enrolled"):
            polyfuse.enroll("team", "again", call, channel=channel)


def test_the_sides_of_a_call_are_different_audio_and_their_mix_is_not():
    def sides(*both):
        samples = (Sample(Path("a"), label, channel=channel, digest="a") for label, channel in both)
        return Dataset("calls", tuple(samples))

    checks.require_one_label_each(sides(("a", 1), ("b", 2)))
    for clash in (1, None):
        with pytest.raises(polyfuse.DataError, match="same recording"):
            checks.require_one_label_each(sides(("a", 1), ("a", 2), ("b", clash)))
    assert session_folds(sides(("a", 1), ("a", 2)), np.ones(2), 2).numbers.tolist() == [0, 1]


def test_each_bad_file_of_a_batch_is_explained_and_the_rest_go_on(team, call, voices):
    sound = soundfile.read(call)[0]
    soundfile.write("nan.wav", np.vstack([sound, [np.nan] * 2]), 16_000, "FLOAT")
    Path("cut.wav").write_bytes(Path(call).read_bytes()[:100_000])
    os.mkfifo("pipe.wav")
    mono = voices / "tune" / "voice-1" / "1.wav"
    causes = {"nan.wav": "NaN", "cut.wav": "cut short", "pipe.wav": "regular", mono: "no channel 2"}
    for options in ([], ["--timeline"]):
        arguments = "team", *causes, call, "--channel", 2, *options, "--format", "csv"
        done = cli("identify", *arguments, status=1)
        assert done.stdout.count("unreadable") == 4
        assert "voice-2" in done.stdout.splitlines()[5]
        assert [cause for cause in causes.values() if cause not in done.stderr] == []


def test_a_pipe_in_training_data_is_never_waited_for(own_voices):
    os.mkfifo(own_voices / "train" / "voice-1" / "pipe.wav")
    said = cli("train", own_voices / "train", "--name", "m", status=1).stderr
    assert "pipe.wav as audio: not a regular file" in said


def test_an_untidy_folder_holds_the_same_recordings(own_voices, caplog):
    root = own_voices / "train"
    before = sorted(sample.digest for sample in open_source(root).dataset("train").samples)
    joined, split = (root / unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))
    (root / "voice-1").rename(joined)
    split.mkdir(exist_ok=True)
    (joined / "1.wav").rename(split / "1.WAV")
    for name in (".DS_Store", "voice-2/._1.wav", "voice-2/1.txt"):
        (root / name).write_text("no sound")
    links = {
        "up": "..",
        "above": "../..",
        "here": ".",
        "gone.wav": "nowhere",
        "self.wav": "self.wav",
    }
    for name, target in links.items():
        (root / "voice-2" / name).symlink_to(target)
    dataset = open_source(root).dataset("train")
    assert dataset.classes == ("Zoë", "voice-2", "voice-3", "voice-4")
    assert sorted(sample.digest for sample in dataset.samples) == before
    assert "gone.wav" in caplog.text
    assert "copies" not in caplog.text


def test_a_renamed_training_recording_is_caught_in_test_data(team, own_voices):
    shutil.copy(own_voices / "train/voice-1/1.wav", own_voices / "test/voice-1/other.WAV")
    said = cli("evaluate", "team", own_voices / "test", status=1).stderr
    assert "other.WAV is also in the training data" in said


def test_only_parts_that_scale_take_very_many_classes(monkeypatch):
    monkeypatch.setattr("polyfuse.extraction.rows.Rows.most_tuning_scores", 0)
    centres, ids = np.random.default_rng(0).normal(size=(10_001, 16)).round(2), range(20_002)
    Path("t").mkdir()
    Path("t/labels.csv").write_text("id,label\n" + "".join(f"{n},c{n // 2}\n" for n in ids))
    rows = np.column_stack([ids, np.repeat(centres, 2, axis=0)])
    header = ",".join(["id", *"abcdefghijklmnop"])
    form = {"fmt": "%g", "delimiter": ",", "header": header, "comments": ""}
    np.savetxt("t/x.csv", rows, **form)
    for pair, combiner in [("gmm:x", "mean"), ("cosine:x", "bayes"), ("cosine:x", "auto")]:
        with pytest.raises(polyfuse.DataError, match=r"10,001 classes.* at most 10,000"):
            polyfuse.train("t", name="m", pairs=[pair], combiner=combiner)
    trained = polyfuse.train("t", name="m", pairs=["cosine:x"], combiner="mean", jobs=1)
    assert trained.results[-1].accuracy == 100

    np.savetxt("t/x.csv", np.c_[range(60_000), np.ones((60_000, 16))], **form)
    Path("t/labels.csv").write_text("id,label\n" + "".join(f"{n},c0\n" for n in range(60_000)))
    with pytest.raises(polyfuse.DataError, match="would give 600,060,000 scores"):
        polyfuse.evaluate("m", "t")


@pytest.mark.parametrize("settings", ["window=500,hop=2,rate=96000", "order=128,hop=2,deltas=true"])
def test_settings_that_together_take_gigabytes_are_refused(settings):
    with pytest.raises(polyfuse.UsageError, match="memory"):
        build("extractor", f"cepstrum({settings})")
