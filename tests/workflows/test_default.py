"""The default recipe on real speech: eight speakers, one folder, no options."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse.audio import Recording
from tests.audio.sounds import at_8k, encode, upsampled
from tests.helpers import cli, cli_json


@pytest.fixture(scope="module")
def trained(speech, tmp_path_factory):
    root = tmp_path_factory.mktemp("default")
    others = sorted(path.name for path in (speech / "train").iterdir() if path.name != "5694")
    for speaker in ["5694", *others[:7]]:
        for split in ("train", "tune"):
            shutil.copytree(speech / split / speaker, root / split / speaker)
    cli("train", root / "train", "--name", "team", "--store", root / "polyfuse.db")
    return root


@pytest.fixture(autouse=True)
def own_store(trained, own_folder):
    shutil.copy(trained / "polyfuse.db", "polyfuse.db")


def sound_of(folder, seconds):
    return np.concatenate([soundfile.read(p)[0] for p in sorted(folder.rglob("*.flac"))])[
        : seconds * 16_000
    ]


@pytest.fixture
def talk(trained, speech):
    """Twelve seconds each of 5694, a stranger and another enrolled speaker, then a pause."""
    second = sorted((trained / "tune").iterdir())[0]
    folders = [trained / "tune" / "5694", speech / "background" / "1088", second]
    turns = [sound_of(folder, 12) for folder in folders]
    soundfile.write("talk.flac", np.concatenate([*turns, np.zeros(80_000), turns[0]]), 16_000)
    return ["5694", None, second.name, "5694"]


@pytest.mark.parametrize("unit", ["clip", "recording"])
def test_it_names_known_speakers_and_turns_strangers_away(trained, speech, unit):
    data = "team", trained / "tune", "--strangers", speech / "background", "--unit", unit
    *_, known, strangers = cli_json("evaluate", *data)
    assert known["identification"] > 65
    assert known["false_accept"] == strangers["substitution"] < 12
    assert known["false_reject"] <= known["rejection"]


def test_closed_set_names_even_a_stranger(speech):
    strangers = speech / "background" / "1088"
    assert {each.reason for each in polyfuse.identify("team", strangers)} == {"unknown"}
    assert "unknown" not in {
        each.reason for each in polyfuse.identify("team", strangers, closed_set=True)
    }


def test_every_form_of_one_utterance_gets_the_same_answer(forms):
    found = {
        Path(each.sample).name: each for each in polyfuse.identify("team", forms / "same-speaker")
    }
    assert {each.label for each in found.values()} == {"5694"}
    plain = found["plain.wav"].candidates[0].llr
    assert {
        n for n, each in found.items() if abs(each.candidates[0].llr / plain - 1) > 0.15
    } == set()


def test_channels_that_cancel_get_the_same_answer(forms):
    plain = forms / "same-speaker" / "plain.wav"
    soundfile.write("opposed.wav", np.outer(soundfile.read(plain)[0], [1, -1]), 16_000, "FLOAT")
    expected, found = polyfuse.identify("team", [plain, "opposed.wav"])
    assert found.candidates == expected.candidates


def test_telephone_audio_is_refused_with_the_reason(forms):
    call = forms / "narrow-band" / "telephone-mulaw.wav"
    sound = soundfile.read(call)[0]
    soundfile.write("48k.wav", upsampled(sound, 6), 48_000)
    paths = [call, "48k.wav", encode("memo.m4a", upsampled(sound), "aac")]
    for command in (["identify", "team", "--closed-set"], ["verify", "team", "5694"]):
        found = cli_json(*command, *paths, status=1)
        assert [each["reason"] for each in found] == ["unreadable"] * 3
        assert all("--band telephone" in each["error"] for each in found)
    assert "is narrow-band" in cli("enroll", "team", "caller", "48k.wav", status=1).stderr


def test_a_timeline_names_nobody_while_a_caller_speaks(trained, speech):
    host = sound_of(trained / "tune" / "5694", 10)
    caller = upsampled(at_8k(sound_of(speech / "background" / "1088", 12)))
    soundfile.write("show.flac", np.concatenate([host, caller, host]), 16_000)
    turns = list(polyfuse.timeline("team", "show.flac", closed_set=True))
    at = [[turn.label for turn in turns if turn.start <= s < turn.end] for s in (5, 16, 27)]
    assert at == [["5694"], [], ["5694"]]


def test_what_is_not_speech_never_gets_a_name(forms):
    reasons = [
        each["reason"]
        for each in cli_json("identify", "team", forms / "unusable", "--closed-set", status=1)
    ]
    assert sorted(reasons) == ["no-speech"] * 4 + ["unreadable"] * 3


def test_explain_shows_each_members_opinion_and_weight(forms):
    [found] = cli_json("identify", "team", forms / "same-speaker" / "plain.wav", "--explain")
    assert sum(member["weight"] for member in found["members"]) == pytest.approx(1)
    assert [member["best"] for member in found["members"]].count("5694") >= 5


def test_a_timeline_says_who_speaks_when(talk):
    turns = cli_json("identify", "team", "talk.flac", "--timeline")
    at = [[t["label"] for t in turns if t["start"] <= s < t["end"]] for s in (6, 18, 30, 47, 38.5)]
    assert at == [*([label] for label in talk), []]
    assert cli_json("query", 'select sample, start, "end", label, reason from turns') == turns
    line = cli("identify", "team", "talk.flac", "--timeline", "--format", "rttm").stdout.split(
        "\n"
    )[0]
    assert line.split()[:3] + line.split()[5:] == [
        "SPEAKER",
        "talk",
        "1",
        "<NA>",
        "<NA>",
        "5694",
        "<NA>",
        "<NA>",
    ]


def test_a_folders_timeline_resumes_by_file(trained, monkeypatch):
    folder = Path(shutil.copytree(next((trained / "tune" / "5694").iterdir()), "folder"))
    first, second, *_ = sorted(folder.iterdir())
    stopped = polyfuse.timeline("team", folder, jobs=1)
    next(turn for turn in stopped if turn.sample == str(second))
    shutil.copy(second, first)
    read, pieces = [], Recording.pieces
    monkeypatch.setattr(Recording, "pieces", lambda *a: read.append(a[0].path) or pieces(*a))
    assert len({turn.sample for turn in polyfuse.timeline("team", folder, jobs=1)}) == len(read) + 1
    assert first in read
    assert second not in read


def test_plain_identify_notices_several_voices(talk, trained):
    soundfile.write("one.flac", sound_of(trained / "tune" / "5694", 30), 16_000)
    mixed, alone = polyfuse.identify("team", ["talk.flac", "one.flac"])
    assert {"5694", None} <= set(mixed.voices) <= set(talk)
    assert alone.voices == []


def test_enrolling_warns_of_a_known_voice_and_of_two_voices(trained, speech):
    assert polyfuse.enroll("team@1", "twin", trained / "tune" / "5694").sounds_like == "5694"
    first, second = sorted((speech / "background").iterdir())[:2]
    alone = polyfuse.enroll("team@1", "one", first)
    assert (alone.sounds_like, alone.two_voices) == (None, False)
    assert polyfuse.enroll("team@1", "two", [first, second]).two_voices


def test_a_long_recordings_llr_is_the_mean_of_its_clips_and_does_not_grow(speech):
    soundfile.write("long.flac", sound_of(speech / "background" / "1088", 16), 16_000)
    Path("clips.csv").write_text(
        "path,start,end\n" + "".join(f"long.flac,{s},{s + 2}\n" for s in range(0, 16, 2))
    )
    whole, *clips = (
        each.score for each in polyfuse.verify("team", "5694", ["long.flac", "clips.csv"])
    )
    assert whole == pytest.approx(np.mean(clips), abs=np.std(clips) / 3)
