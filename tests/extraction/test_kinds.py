"""Texts, images and rows are not treated as voices, nor spoken of as such."""

import re
from pathlib import Path
from unittest import mock

import pytest

import polyfuse
from polyfuse import DataError, PolyfuseError
from tests.inputs import BY_BYTES, run, some_voices, write_files, write_tables

pytestmark = pytest.mark.usefixtures("readers", "team")  # A copied store is quicker than a new one.
OF_VOICES = re.compile("speaker|speech|recording", re.IGNORECASE)


@pytest.mark.parametrize("suffix", [".txt", ".pgm"])
def test_a_folder_of_texts_or_images_is_enrolled(suffix):
    polyfuse.train(write_files("train", "abc", suffix), name="m", **BY_BYTES)
    enrolled = polyfuse.enroll("m", "d", write_files("more", "d", suffix, seed=1), jobs=1)
    assert (enrolled.version, enrolled.is_new) == (2, True)
    new = write_files("new", "abcd", suffix, count=2, seed=2)
    assert [each.label for each in polyfuse.identify("m", new, jobs=1)] == [*"aabbccdd"]
    claims = polyfuse.verify("m", "d", new, jobs=1)
    assert [claim.score > 0 for claim in claims] == [False] * 6 + [True] * 2


def test_a_model_of_images_tests_for_strangers_only_when_asked():
    polyfuse.train(write_files("train", "abcd", ".pgm"), name="m", **BY_BYTES)
    others = write_files("others", "z", ".pgm", seed=1)
    found = polyfuse.identify("m", others, jobs=1)
    assert found == polyfuse.identify("m", others, closed_set=True, jobs=1)
    assert "unknown" not in {each.reason for each in found}
    asked = polyfuse.identify("m", others, false_accept=1, jobs=1)
    assert {each.reason for each in asked} == {"unknown"}


def test_a_model_that_reads_wavs_itself_tests_for_strangers(voices):
    data = some_voices(voices / "train", "data", count=6)
    polyfuse.train(data, name="m", pairs=["cosine:file-spectrum"], combiner="mean", jobs=1)
    model = polyfuse.load_model("m")
    stranger = voices / "train/voice-4/1.wav"
    assert model.identify(stranger).reason == "unknown"
    assert model.identify(stranger, closed_set=True).reason != "unknown"
    assert model.identify((data / "voice-2/1.wav").read_bytes()).label == "voice-2"


#: Each command, and some of what it must say.
COMMANDS = {
    "train abc --name m {pair}": "3 classes",
    "train a --name other {pair}": "only one class",
    "train abc --name other --tune abc {pair}": "also in the training data",
    "train abc --name other --tune a {pair}": "has no samples of b, c",
    "train abc --name other --background a {pair}": "include enrolled classes",
    "train abc --name other --normalisation s-norm {pair}": "Add classes",
    "compare abc {pair}": "nothing to compare on",
    "identify m new": "label",
    "identify m new --timeline": "This model reads",
    "identify m nothing": "nothing",
    "verify m z new": "has no class z",
    "evaluate m new": "s of new (test)",
    "evaluate m d": "not in the training data",
    "evaluate m new --unit segment": "no unit 'segment'",
    "evaluate m new --strangers a": "include enrolled classes",
    "enroll m d d": "is_new",
    "enroll m d d --force": "already enrolled",
    "forget m d": "Purged d",
}


@pytest.mark.parametrize("kind", ["images", "tables"])
def test_messages_about_images_and_tables_have_their_own_nouns(kind, capsys, caplog):
    caplog.set_level("INFO", "polyfuse")
    Path("nothing").mkdir()
    for seed, folder in enumerate(["abc", "a", "d", "new"]):
        letters = "abc" if folder == "new" else folder
        if kind == "tables":
            write_tables(folder, letters, seed)
        else:
            write_files(folder, letters, ".pgm", seed=seed)
    pair = "cosine:left" if kind == "tables" else "cosine:byte-shares"
    wrong = {}
    for command, expected in COMMANDS.items():
        arguments = command.format(pair=f"--pair {pair} --combiner mean --jobs 1").split(" ")
        caplog.clear()
        try:
            run(*arguments)
        except PolyfuseError as error:
            print(error)
        said = "\n".join([*capsys.readouterr(), *caplog.messages])
        # `speaker` is the documented name of a field, and so heads a column.
        # So is the unit `recording`, which any whole file has.
        own_words = re.sub(r"  speaker  |\d+ recordings of", "", said)
        if expected not in said or OF_VOICES.search(own_words):
            wrong[command] = said
    assert not wrong, "\n".join(f"{command}\n{said}" for command, said in wrong.items())


def test_a_file_that_only_another_feature_refuses_is_named_though_its_units_are_stored(voices):
    data = some_voices(voices / "train", "data")
    polyfuse.train(data, name="m", **BY_BYTES)
    strict = mock.patch("readers.Spectrum.extract", side_effect=DataError("It is too short."))
    with strict, pytest.raises(DataError, match="too short"):
        polyfuse.train(data, name="m", pairs=["cosine:file-spectrum"], jobs=1)
