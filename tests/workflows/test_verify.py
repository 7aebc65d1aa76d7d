import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse import DataError, UsageError
from polyfuse.audio import Recording
from polyfuse.storage.database import Store
from tests.helpers import cli, cli_json

CLAIMS = [
    (f"voice-{who}", f"voice-{n}/{take}.wav", who == n)
    for take in (2, 1)
    for n in (1, 2, 3)
    for who in (3, 1, 2)
]


def kaldi_list():
    Path("trials").write_text(
        "".join(f"{a} {b} {'target' if t else 'nontarget'}\n" for a, b, t in CLAIMS)
    )
    return "trials"


def test_a_kaldi_list_in_order_with_each_recording_decoded_once(team, voices, monkeypatch):
    read, pieces = [], Recording.pieces
    monkeypatch.setattr(Recording, "pieces", lambda *a: read.append(a[0].path) or pieces(*a))
    found = polyfuse.verify("team", trials=kaldi_list(), root=voices / "test", scores="out")
    assert [(each.speaker, each.sample, each.target) for each in found] == CLAIMS
    assert len(read) == len(set(read)) == 6
    assert min(f.score for f in found if f.target) > max(f.score for f in found if not f.target)
    assert Path("out").read_text().splitlines()[0] == f"voice-3 voice-1/2.wav {found[0].score:.6f}"
    [alone] = polyfuse.verify("team", "voice-3", voices / "test" / "voice-1" / "2.wav")
    assert alone.score == pytest.approx(found[0].score)


def test_the_stated_rate_sets_what_is_accepted(team, voices):
    def accepted(rate):
        found = polyfuse.verify(
            "team", trials=kaldi_list(), root=voices / "test", false_accept=rate
        )
        return {(each.speaker, each.sample) for each in found if each.accepted}

    assert accepted(0.001) <= accepted(None) == accepted(1) < accepted(99)


def test_a_voxceleb_list_enrols_on_the_spot_whatever_else_it_lists(team, voices):
    lines = [f"{int(t)} tune/{a}/1.wav test/{b}\n" for a, b, t in CLAIMS]
    Path("all").write_text("".join(lines))
    Path("one").write_text(lines[4])
    found = cli_json("verify", "team", "--trials", "all", "--root", voices)
    assert found[0].keys() >= {"speaker", "sample", "score", "accepted"}
    scores = np.array([each["score"] for each in found])
    targets = np.array([each["target"] for each in found])
    assert scores[targets].min() > np.median(scores[~targets])
    assert polyfuse.verify("team", trials="one", root=voices)[0].score == pytest.approx(
        scores[4], abs=1e-3
    )


def test_a_model_that_cannot_enrol_says_so(store, voices):
    Path("list").write_text("1 test/voice-1/1.wav test/voice-1/2.wav\n")
    with pytest.raises(UsageError, match=r"on the spot, because of .*mlp:lpc-cepstrum"):
        polyfuse.verify("m", trials="list", root=voices)
    assert polyfuse.verify("m", "voice-1", voices / "test" / "voice-1")[0].score is not None


def test_bad_recordings_are_never_accepted_and_the_rest_are_scored(team, voices):
    soundfile.write("silent.wav", np.zeros(16_000), 16_000)
    Path("text.wav").write_text("?")
    shutil.copy(voices / "test" / "voice-1" / "1.wav", "good.wav")
    found = cli_json("verify", "team", "voice-1", "silent.wav", "text.wav", "good.wav", status=1)
    assert [(f["reason"], f["score"] is None) for f in found] == [
        ("no-speech", True),
        ("unreadable", True),
        (None, False),
    ]
    assert not any(each["accepted"] for each in found[:2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nobody test/voice-1/1.wav target", "no speaker nobody"),
        ("voice-1 gone.wav target", "gone.wav. Say where they are with --root"),
        ("voice-1 a.wav target\nvoice-1 b.wav maybe", "row 2: cannot read"),
        ("", "does not start with trials"),
    ],
)
def test_a_bad_list_names_the_fault(team, voices, text, message):
    Path("list").write_text(text)
    with pytest.raises(DataError, match=message):
        polyfuse.verify("team", trials="list", root=voices)


def test_scores_never_replace_the_list_or_a_recording(team, own_voices):
    first, *others = sorted((own_voices / "test" / "voice-1").iterdir())
    assert (
        "would replace"
        in cli("verify", "team", "voice-1", "--scores", first, *others, status=2).stderr
    )
    assert (
        "would replace"
        in cli("verify", "team", "--trials", kaldi_list(), "--scores", "trials", status=2).stderr
    )


def test_evaluate_measures_the_same_scores_and_draws_them(team, voices):
    Path("list").write_text(
        "".join(
            f"voice-{who} {path} {'non' * (path.parent.name[-1] != str(who))}target\n"
            for who in range(1, 5)
            for path in (voices / "test").rglob("*.wav")
        )
    )
    fused = polyfuse.evaluate("team", voices / "test", plot="det.svg", jobs=1)[-1]
    said = cli("verify", "team", "--trials", "list").stderr
    assert f"EER {fused.eer:.2f}%, minDCF {fused.min_dcf:.3f}" in said
    assert f"DCF {fused.dcf:.3f}, Cllr {fused.cllr:.3f}" in said
    assert "False accept rate" in Path("det.svg").read_text()


def test_each_side_of_a_call_is_its_own_trial_through_to_fusion(team, voices):
    left, right = (soundfile.read(voices / f"test/voice-{n}/1.wav") for n in (1, 2))
    length = min(len(left[0]), len(right[0]))
    Path("data/test").mkdir(parents=True)
    soundfile.write("data/test/call.wav", np.c_[left[0][:length], right[0][:length]], left[1])
    Path("key").write_text(
        "modelid\tsegmentid\tside\ttargettype\n"
        "voice-1\tcall\ta\ttarget\nvoice-1\tcall\tb\tnontarget\n"
        "voice-2\tcall\ta\tnontarget\nvoice-2\tcall\tb\ttarget\n"
    )
    found = polyfuse.verify("team", trials="key", root="data", scores="out")
    for each, channel in zip(found, (1, 2, 1, 2), strict=True):
        [alone] = polyfuse.verify("team", each.speaker, "data/test/call.wav", channel=channel)
        assert each.score == pytest.approx(alone.score)
    assert polyfuse.fuse(["out"], key="key", apply=["out"], output="fused").results[0].eer == 0
    for file in ("out", "fused"):
        header, *rows = (line.split("\t") for line in Path(file).read_text().splitlines())
        assert header == ["modelid", "segmentid", "side", "LLR"]
        assert [row[:3] for row in rows] == [[f"voice-{n}", "call", s] for n in "12" for s in "ab"]


def test_cn_celebs_list_finds_its_ids_and_flac_files(team, voices):
    for folder, name, source in (("enroll", "id1-enroll", "tune"), ("test", "id1-vlog", "test")):
        Path("eval", folder).mkdir(parents=True)
        soundfile.write(
            f"eval/{folder}/{name}.flac", *soundfile.read(voices / source / "voice-1/1.wav")
        )

    def score(line):
        Path("list").write_text(line)
        return polyfuse.verify("team", trials="list", root="eval")[0].score

    expected = score("1 enroll/id1-enroll.flac test/id1-vlog.flac")
    assert score("id1-enroll test/id1-vlog.wav 1") == expected
    assert score("enroll/id1-enroll.flac test/id1-vlog.flac 0.61 target") == expected
    with pytest.raises(DataError, match=r"not in eval: id1-vlog\.flac"):
        score("id1-enroll id1-vlog.flac 1")
    shutil.copy("eval/enroll/id1-enroll.flac", "eval/test")
    with pytest.raises(DataError, match="id1-enroll may mean"):
        score("id1-enroll test/id1-vlog.wav 1")


def test_a_no_break_space_makes_no_other_speaker_and_loses_no_file(team, voices):
    polyfuse.enroll("team", "Ann Lee", voices / "test" / "voice-4" / "2.wav")
    for name in ("a b.wav", "c\u00a0d.wav"):
        shutil.copy(voices / "test" / "voice-4" / "1.wav", name)
    text = "Ann\u00a0Lee,a\u00a0b.wav\nAnn Lee,c\u00a0d.wav\n"
    Path("list").write_text(text, encoding="utf-8")
    first, second = polyfuse.verify("team", trials="list")
    assert (first.speaker, first.score) == ("Ann Lee", second.score)


def test_a_key_is_stored_as_a_run_that_results_reports_and_plots_show(team, voices):
    found = polyfuse.verify("team", trials=kaldi_list(), root=voices / "test", plot="det.svg")
    [result] = polyfuse.list_results(split="test")
    assert (result.model, result.unit, result.samples) == ("team@1", "trial", len(CLAIMS))
    bits = [
        [np.log2(1 + np.exp(f.score * (-1) ** t)) for f in found if f.target == t] for t in (0, 1)
    ]
    assert result.cllr == pytest.approx((np.mean(bits[0]) + np.mean(bits[1])) / 2)
    assert result.eer == 0 < result.eer_high
    assert "EER 0.0%" in Path("det.svg").read_text()
    page = polyfuse.write_report().read_text()
    assert "team@1 has an equal error rate of" in page
    assert "DET curves" in page
    recording = bytes(voices / "test" / "voice-1")
    assert recording in team.read_bytes()
    polyfuse.delete(runs=[result.run])
    assert recording not in team.read_bytes()
    assert not polyfuse.list_results(split="test")


def test_forgetting_leaves_nothing_of_a_speaker_in_a_verified_list(team, voices):
    Path("voice-2.txt").write_text("voice-2 voice-2/1.wav 1\nvoice-2 voice-1/1.wav 0\n")
    Path("voice-2.vox").write_text("1 voice-2/1.wav voice-2/2.wav\n0 voice-2/1.wav voice-1/1.wav\n")
    Path("audio of voice-2").symlink_to(voices / "test")
    for name in ("voice-2.txt", "voice-2.vox"):
        polyfuse.verify("team", trials=name, root="audio of voice-2")
    polyfuse.verify("team", trials=kaldi_list(), root=voices / "test")
    assert len(polyfuse.list_results(split="test")) == 3
    polyfuse.forget("team", "voice-2")
    assert b"voice-2" not in team.read_bytes()
    assert [each.dataset for each in polyfuse.list_results(split="test")] == ["trials"]


@pytest.mark.parametrize("obstacle", ["read-only", "deleted", "forgotten", "training data"])
def test_a_run_that_may_not_be_stored_is_still_verified(team, voices, monkeypatch, obstacle):
    write = Store.writing

    def after_another_program(store):
        monkeypatch.setattr(Store, "writing", write)
        polyfuse.delete("team") if obstacle == "deleted" else polyfuse.forget("team", "voice-2")
        return write(store)

    if obstacle == "read-only":
        monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write to any file.
    elif obstacle != "training data":
        monkeypatch.setattr(Store, "writing", after_another_program)
    root = voices / ("train" if obstacle == "training data" else "test")
    Path("list").write_text("voice-2 voice-2/1.wav 1\nvoice-2 voice-1/1.wav 0\n")
    true, false = polyfuse.verify("team", trials="list", root=root)
    assert true.score > false.score
    assert not polyfuse.query("select * from runs where command = 'verify'").rows
