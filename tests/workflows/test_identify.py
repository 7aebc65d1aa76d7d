import shutil

import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse import DataError, StoreError

pytestmark = pytest.mark.usefixtures("store")


def test_it_agrees_with_evaluate_and_writes_nothing(store, voices):
    before = store.read_bytes()
    found = polyfuse.identify("m", voices / "test", top=2)
    assert store.read_bytes() == before
    polyfuse.evaluate("m", voices / "test", unit="recording", jobs=1)
    stored = polyfuse.query("select sample, label, best, support from decisions where result = 10")
    assert [(f.sample, f.label, f.candidates[0].label) for f in found] == [
        r[:3] for r in stored.rows
    ]
    assert [f.candidates[0].score for f in found] == pytest.approx(
        [r[3] for r in stored.rows], 1e-4
    )
    assert {len(each.candidates) for each in found} == {2}


def test_bad_files_get_a_reason_and_do_not_touch_the_rest(voices, tmp_path):
    good = voices / "test" / "voice-3" / "1.wav"
    soundfile.write(tmp_path / "silent.wav", np.zeros(16_000), 16_000)
    (tmp_path / "text.wav").write_text("not audio")
    silent, found, text = polyfuse.identify("m", ["silent.wav", good, "text.wav"])
    assert (silent.reason, silent.label, silent.candidates) == ("no-speech", None, [])
    assert (text.reason, text.label) == ("unreadable", None)
    assert [found] == polyfuse.identify("m", good)
    assert [each.reason for each in polyfuse.identify("m", "silent.wav")] == ["no-speech"]


def test_a_manifest_picks_stretches_of_one_file(voices, tmp_path):
    one, other = (soundfile.read(voices / "test" / f"voice-{n}" / "1.wav")[0] for n in (1, 4))
    soundfile.write(tmp_path / "talk.wav", np.append(one[:48_000], other), 16_000)
    (tmp_path / "turns.csv").write_text("path,start,end\ntalk.wav,3,\ntalk.wav,0,3\n")
    soundfile.write(tmp_path / "cut.wav", one[:48_000], 16_000)
    found = polyfuse.identify("m", "turns.csv")
    assert [each.sample for each in found] == ["talk.wav#t=3", "talk.wav#t=0,3"]
    for stretch, file in zip(found, [voices / "test/voice-4/1.wav", "cut.wav"], strict=True):
        [alone] = polyfuse.identify("m", file)
        assert stretch.candidates[0].score == pytest.approx(alone.candidates[0].score, rel=1e-3)


def test_training_again_keeps_the_old_version(voices):
    clip = voices / "test" / "voice-1" / "1.wav"
    before = polyfuse.identify("m", clip)
    polyfuse.train(voices / "train", tune=voices / "tune", name="m", pairs=["vq:lpc"], jobs=1)
    assert polyfuse.identify("m@1", clip) == before != polyfuse.identify("m", clip)
    with pytest.raises(StoreError, match="no model 'team'"):
        polyfuse.identify("team", clip)


def test_evaluate_refuses_what_the_model_has_heard(voices, own_voices):
    shutil.copy(voices / "tune" / "voice-1" / "1.wav", own_voices / "test" / "voice-1" / "9.wav")
    with pytest.raises(DataError, match=r"9\.wav is also in the tuning data"):
        polyfuse.evaluate("m", own_voices / "test")
