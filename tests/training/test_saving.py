"""Training again under a name says who came by `enroll`, and how to bring them back."""

import shlex
import shutil
from pathlib import Path

import pytest

import polyfuse
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.database import Store
from polyfuse.storage.runs import Run, Split, save_run
from tests.inputs import QUICK, rows_of, run, samples_of, save, some_voices


@pytest.fixture(scope="module")
def trained(voices, tmp_path_factory):
    root = tmp_path_factory.mktemp("saving")
    data = some_voices(voices / "train", root / "data", speakers=(1, 2), count=3)
    polyfuse.train(data, name="m", store=root / "polyfuse.db", **QUICK)
    return root


@pytest.fixture
def data(trained):
    """The training data of a model `m` in the default store."""
    return shutil.copytree(trained, Path(), dirs_exist_ok=True) / "data"


def notices_of_training(data, caplog, **options):
    caplog.clear()
    polyfuse.train(data, name="m", **QUICK, **options)
    return [message for message in caplog.messages if "enrolled" in message]


def commands_in(notice):
    return [shlex.split(line) for line in notice.partition("run: ")[2].split(" && ")]


@pytest.mark.parametrize("store", [None, "other store.db"])
def test_the_printed_commands_bring_back_those_enrolled(data, voices, caplog, store):
    save("-a talk.wav", samples_of(*sorted(voices.glob("train/voice-3/[123].wav"))))
    folder = some_voices(voices / "train", "more", speakers=[4], count=2)
    Path("polyfuse.db").rename(store or "polyfuse.db")
    stretches = ["-a talk.wav#t=0.5,4.25", "-a talk.wav#t=6"]
    polyfuse.enroll("m", "Ann O'Neil", stretches, store=store, jobs=1)
    polyfuse.enroll("m", "-zoe", folder, store=store, jobs=1)

    [notice] = notices_of_training(data, caplog, store=store)
    assert notice.startswith("m@4 lacks what was enrolled into m@3 for Ann O'Neil, -zoe. ")
    for program, *arguments in commands_in(notice):
        assert program == "polyfuse"
        assert run(*arguments) == 0

    probe = voices / "test/voice-3/1.wav"
    before, after = (polyfuse.load_model(name, store=store) for name in ("m@3", "m"))
    assert (after.version, after.classes) == (6, before.classes)
    assert after.identify(probe, top=4) == before.identify(probe, top=4)
    assert Path("polyfuse.db").exists() == (store is None)


def test_nobody_is_named_whose_audio_is_now_in_the_data(data, voices, caplog):
    folder = some_voices(voices / "train", "more", speakers=[3], count=3)
    polyfuse.enroll("m", "voice-3", folder, jobs=1)
    for file in folder.glob("*/*.wav"):
        save(data / "voice-3" / f"{file.stem}.flac", samples_of(file))
    assert notices_of_training(data, caplog) == []


def test_someone_enrolled_from_the_rest_of_a_training_file_is_named(team, voices, caplog):
    files = [voices / f"train/voice-{v}/{n}.wav" for v in (1, 2, 3) for n in (1, 2, 3)]
    save("talk.wav", [value for file in files for value in samples_of(file)[:48_000]])
    rows = [f"talk.wav,voice-{1 + n // 3},{3 * n},{3 * n + 3}" for n in range(6)]
    Path("talk.csv").write_text("\n".join(["path,speaker,start,end", *rows]))
    polyfuse.train("talk.csv", name="m", **QUICK)
    polyfuse.enroll("m", "zoe", "talk.wav#t=18,27", jobs=1)
    [notice] = notices_of_training("talk.csv", caplog)
    assert commands_in(notice) == [["polyfuse", "enroll", "m", "zoe", "talk.wav#t=18,27"]]


def test_no_path_is_made_up_for_what_had_none(data, voices, caplog):
    Path("kaldi").mkdir()
    Path("kaldi/wav.scp").write_text(f"zoe.1 {voices / 'train/voice-3/1.wav'}\n")
    polyfuse.enroll("m", "zoe", "kaldi", jobs=1)
    polyfuse.enroll("m", "yan", (voices / "train/voice-4/1.wav").read_bytes(), jobs=1)
    [notice] = notices_of_training(data, caplog)
    assert [command[3:] for command in commands_in(notice)] == [["zoe", "PATH"], ["yan", "PATH"]]


def test_a_run_may_have_a_dataset_with_no_recordings(team):
    """Forgetting someone who was enrolled leaves one, and `enroll` carries it on."""
    empty = Run("enroll", ["a"], [Split("train", Dataset("enroll", ()))], {}, {})
    number = save_run(Store(), empty)
    assert rows_of(f"select count(*) from runs where run = {number}") == [(1,)]


def test_one_can_enrol_after_forgetting_someone_enrolled(data, voices, caplog):
    polyfuse.enroll("m", "zoe", voices / "train/voice-3/1.wav", jobs=1)
    polyfuse.forget("m", "zoe")
    polyfuse.enroll("m", "yan", voices / "train/voice-4/1.wav", jobs=1)
    assert polyfuse.load_model("m").classes == ("voice-1", "voice-2", "yan")
    [notice] = notices_of_training(data, caplog)
    assert [command[3] for command in commands_in(notice)] == ["yan"]
