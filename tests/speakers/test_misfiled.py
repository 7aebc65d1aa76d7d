import shutil

import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse import DataError
from polyfuse.speakers.misfiled import likeness_of, misfiled, same_people
from tests.helpers import cli

TEAM = ("116", "1255", "1272")


def recordings(speech, split, speaker):
    return sorted((speech / split / speaker).rglob("*.flac"))


def used(store):
    return {path for [path] in polyfuse.query("select path from recordings", store=store)}


@pytest.fixture(scope="module")
def trained(speech, tmp_path_factory):
    """A store of three speakers, one of whose folders has an outsider's file, and what was said."""
    root = tmp_path_factory.mktemp("misfiled")
    for speaker in TEAM:
        shutil.copytree(speech / "train" / speaker, root / "train" / speaker)
    (root / "train" / "1255").chmod(0o755)
    shutil.copy(recordings(speech, "train", "2035")[0], root / "train" / "1255" / "wrong.flac")
    return root, cli("train", root / "train", "--name", "team", "--store", root / "a.db").stderr


@pytest.fixture
def team(trained):
    return shutil.copy(trained[0] / "a.db", "polyfuse.db")


def test_an_outsiders_file_is_named_and_left_out_and_the_names_are_kept(trained, team, speech):
    root, said = trained
    assert "1255/wrong.flac (not 1255). --keep-all" in said
    assert "one person" not in said
    assert used(team) == {str(f) for f in (root / "train").rglob("*.flac") if f.stem != "wrong"}
    model = polyfuse.load_model("team")
    later = {f: s for s in TEAM for split in ("tune", "test") for f in recordings(speech, split, s)}
    assert sum(model.identify(file).label == speaker for file, speaker in later.items()) >= 22


def test_other_days_stay_in_and_one_person_under_two_names_is_pointed_out(speech, caplog, shared):
    rows = [(f, s) for s in TEAM for f in recordings(speech, "train", s)[:4]]
    rows += [(recordings(speech, "test", s)[0], s) for s in TEAM]
    rows += [(f, "tuesday") for f in recordings(speech, "tune", "116")[:3]]
    wrong = recordings(speech, "tune", "1272")[0]
    with open("m.csv", "w") as file:  # noqa: PTH123
        file.writelines(f"{f},{s}\n" for f, s in [("path", "speaker"), *rows, (wrong, "1255")])
    options = {"recipe": "neural", "encoder": shared / "models" / "campplus.onnx", "jobs": 1}
    polyfuse.train("m.csv", name="m", **options)
    assert used(None) == {str(path) for path, _ in rows}
    assert f"{wrong} (not 1255, but 1272)" in caplog.text
    assert caplog.text.count("one person") == caplog.text.count("116 and tuesday") == 1


def test_keep_all_uses_a_misfiled_recording(own_voices):
    wrong = (own_voices / "tune/voice-1/1.wav").rename(own_voices / "train/voice-2/wrong.wav")
    options = {"pairs": ["gmm-ubm(components=16):mel-cepstrum(window=25)"], "jobs": 1}
    for store, keep_all in (("a.db", False), ("b.db", True)):
        polyfuse.train(own_voices / "train", name="m", keep_all=keep_all, store=store, **options)
    assert used("b.db") - used("a.db") == {str(wrong)}


def test_enrolling_another_person_or_music_under_a_name_stores_nothing(team, speech):
    rng, times = np.random.default_rng(0), np.arange(4000) / 16_000
    notes = 110 * 2 ** (rng.integers(0, 24, (60, 1, 1)) / 12) * np.arange(1, 18)[:, None]
    music = (np.sin(2 * np.pi * notes * times) / np.arange(1, 18)[:, None]).sum(axis=1)
    soundfile.write("music.wav", (0.2 * music * np.exp(-6 * times)).ravel(), 16_000)
    for audio in (speech / "tune" / "2035", "music.wav"):
        with pytest.raises(DataError, match=r"does not sound like 116.*--force"):
            polyfuse.enroll("team", "116", audio, jobs=1)
    with pytest.raises(DataError, match="does not sound like 116, but like 1272"):
        polyfuse.enroll("team", "116", speech / "tune" / "1272", jobs=1)
    assert [model.version for model in polyfuse.list_models()] == [1]
    assert polyfuse.enroll("team", "116", "music.wav", force=True, jobs=1).version == 2


def test_enrolling_another_day_works_and_leaves_out_the_odd_recording(team, speech, caplog):
    own, odd = recordings(speech, "tune", "116"), recordings(speech, "tune", "1272")[0]
    polyfuse.enroll("team", "116", [*own, odd], jobs=1)
    assert f"do not sound like 116: {odd}." in caplog.text
    assert {*map(str, own), str(odd)} - used(team) == {str(odd)}


def test_people_who_share_a_microphone_do_not_sound_like_each_other(team, shared):
    an4 = shared / "data" / "an4"
    people = sorted(folder.name for folder in (an4 / "train").iterdir())[:6]
    alike = [polyfuse.enroll("team", p, an4 / "train" / p, jobs=1).sounds_like for p in people]
    assert alike == [None] * 6
    assert polyfuse.enroll("team", "again", an4 / "test" / people[0]).sounds_like == people[0]


def likeness(noise, seed=0):
    labels = np.repeat(np.arange(5), 8)
    scores = np.eye(5)[labels] + np.random.default_rng(seed).normal(0, noise, (2, 40, 5))
    return scores, labels


def test_the_rule_spares_short_recordings_and_speakers_whose_recordings_disagree():
    scores, labels = likeness(0.05)
    scores[:, [0, 8, 16, 17, 18, 19]] = 0.2
    scores[:, 24] = np.eye(5)[4]
    seconds = np.where(np.arange(40) == 8, 0.5, 6)
    found = likeness_of(7 * scores + 3, labels)
    assert misfiled(found, labels, seconds) == {0: None, 24: 4}
    assert same_people(found, labels) == []


def test_members_that_cannot_tell_speakers_apart_judge_nothing():
    assert likeness_of(*likeness(0.8)) is None
