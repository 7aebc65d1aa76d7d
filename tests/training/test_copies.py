"""A recording is the same recording in any lossless format."""

import shutil
from pathlib import Path

import pytest

import polyfuse
from polyfuse import DataError
from tests.inputs import QUICK, rows_of, samples_of, save, some_voices


@pytest.fixture(scope="module")
def flac_model(voices, tmp_path_factory):
    root = tmp_path_factory.mktemp("flacs")
    for file in voices.glob("train/voice-[123]/[1-4].wav"):
        save(root / "flacs" / file.parent.name / f"{file.stem}.flac", samples_of(file))
    polyfuse.train(root / "flacs", name="m", store=root / "polyfuse.db", **QUICK)
    return root


@pytest.fixture(autouse=True)
def flacs(flac_model, own_folder, voices):
    """A model `m` of `flacs`, and `new` recordings, among which is a WAV copy of one of those."""
    shutil.copytree(flac_model, ".", dirs_exist_ok=True)
    some_voices(voices / "test", "new", count=1)
    shutil.copy(voices / "train/voice-2/3.wav", "new/voice-2/copy.wav")


USES = {
    "evaluate": lambda: polyfuse.evaluate("m", "new", jobs=1),
    "test": lambda: polyfuse.compare("flacs", test="new", pairs=QUICK["pairs"], jobs=1),
    "tune": lambda: polyfuse.train("flacs", tune="new", name="m", **QUICK),
}


@pytest.mark.parametrize("use", USES)
def test_a_copy_of_training_audio_cannot_measure_or_tune(use):
    for _ in ("decoded now", "known to the store"):
        with pytest.raises(DataError, match=r"copy.wav is also in the training data, as .*2/3.fl"):
            USES[use]()
    assert rows_of("select count(*) from runs") == [(1,)]
    Path("new/voice-2/copy.wav").unlink()
    USES[use]()
    assert rows_of("select count(*) from runs") == [(2,)]


def test_a_copy_cannot_play_a_stranger():
    Path("others/zoe").mkdir(parents=True)
    Path("new/voice-2/copy.wav").rename("others/zoe/copy.wav")
    with pytest.raises(DataError, match=r"zoe/copy.wav is also in the training data"):
        polyfuse.evaluate("m", "new", strangers="others", jobs=1)


@pytest.mark.parametrize("speaker", ["voice-2", "zoe"])
def test_a_copy_cannot_be_enrolled(speaker):
    with pytest.raises(DataError, match=r"copy.wav is already enrolled, as voice-2"):
        polyfuse.enroll("m", speaker, "new/voice-2", jobs=1)
    assert [model.version for model in polyfuse.list_models()] == [1]


def test_a_copy_in_the_training_folder_is_left_out(caplog):
    shutil.copy("new/voice-2/copy.wav", "flacs/voice-2")
    polyfuse.train("flacs", name="m", **QUICK)
    assert "Left out, as copies of other recordings: flacs/voice-2/copy.wav." in caplog.messages
    assert polyfuse.identify("m@2", "new", jobs=1) == polyfuse.identify("m@1", "new", jobs=1)


def test_a_copy_under_another_name_is_refused():
    shutil.copy("new/voice-2/copy.wav", "flacs/voice-3")
    with pytest.raises(DataError, match=r"3.flac \(voice-2\) and .*copy.wav \(voice-3\) are the s"):
        polyfuse.train("flacs", name="m", **QUICK)
