"""Files that cannot be read count as failures in a measurement, and stop a training."""

import json
import shutil
from pathlib import Path

import pytest

import polyfuse
from polyfuse import DataError
from tests.inputs import QUICK, rows_of, run, some_voices

BAD = ["voice-1/empty.wav", "voice-2/empty.wav", "voice-2/notes.wav", "voice-3/missing.wav"]


@pytest.fixture(scope="module")
def trained(voices, tmp_path_factory):
    root = tmp_path_factory.mktemp("unreadable")
    (root / "whole.toml").write_text("pairs = ['cosine:lpc']")
    recipe = root / "segments.toml"
    recipe.write_text("pairs = ['cosine:lpc']\nsegments = {frames = 40, feature = 'lpc'}")
    data = some_voices(voices / "train", root / "data", count=2)
    polyfuse.train(data, name="m", recipe=recipe, store=root / "polyfuse.db", jobs=1)
    return root


@pytest.fixture(autouse=True)
def manifests(own_folder, trained, voices):
    """Three recordings in `good.csv`, and the same with four bad ones in `all.csv`."""
    shutil.copytree(trained, ".", dirs_exist_ok=True)
    some_voices(voices / "test", ".", count=1)
    good = sorted(map(str, Path().glob("voice-*/*.wav")))
    for name, text in zip(BAD, ["", "", "Not a recording.\n"], strict=False):
        Path(name).write_text(text)
    for manifest, files in {"good.csv": good, "all.csv": good + BAD}.items():
        rows = [f"{file},{Path(file).parent}" for file in files]
        Path(manifest).write_text("\n".join(["path,speaker", *rows]))


def unreadable_in(result):
    sql = (
        "select sample, label, best from decisions where run = ? and system = ? "
        "and split = 'test' and reason = 'unreadable' order by sample"
    )
    return rows_of(sql, result.run, result.system)


def assert_four_more_failures(results, clean):
    assert len(results.errors) == len(BAD)
    assert all(any(name in error for error in results.errors) for name in BAD)
    assert clean.errors == []
    for result, without in zip(results, clean, strict=True):
        each = round(without.samples / 3) if result.unit == "segment" else 1
        assert unreadable_in(result) == [(name, None, None) for name in BAD for _ in range(each)]
        assert result.samples == without.samples + each * len(BAD)
        for rate in ("accuracy", "identification"):
            hits = getattr(without, rate) * without.samples
            assert getattr(result, rate) == pytest.approx(hits / result.samples, abs=0.01)
        assert result.accuracy > 0


@pytest.mark.parametrize("unit", ["recording", "clip", "segment"])
def test_evaluate_counts_them_as_failures(unit):
    clean = polyfuse.evaluate("m", "good.csv", unit=unit, jobs=1)
    assert_four_more_failures(polyfuse.evaluate("m", "all.csv", unit=unit, jobs=1), clean)


@pytest.mark.parametrize("recipe", ["whole.toml", "segments.toml"])
def test_compare_counts_them_as_failures(recipe):
    results, clean = (
        polyfuse.compare("data", test=test, recipe=recipe, jobs=1)
        for test in ("all.csv", "good.csv")
    )
    assert_four_more_failures(results, clean)


@pytest.mark.parametrize(
    "command",
    ["evaluate m all.csv --unit recording", "compare data --test all.csv --recipe whole.toml"],
)
def test_the_commands_print_results_list_the_files_and_fail(command, capsys, caplog):
    assert run(*command.split(), "--jobs", 1, "--format", "json") == 1
    assert {result["samples"] for result in json.loads(capsys.readouterr().out)} == {7}
    errors = [each.getMessage() for each in caplog.records if each.levelname == "ERROR"]
    assert [sum(name in error for error in errors) for name in BAD] == [1] * len(BAD)


def test_train_names_them_all():
    with pytest.raises(DataError) as caught:
        polyfuse.train("all.csv", name="m", **QUICK)
    assert [name for name in BAD if name not in str(caught.value)] == []


@pytest.mark.parametrize("recipe", ["whole.toml", "segments.toml"])
def test_a_test_set_with_nothing_readable_is_refused(recipe):
    Path("bad.csv").write_text("path,speaker\nvoice-2/notes.wav,voice-2\n")
    with pytest.raises(DataError, match=r"notes\.wav as audio"):
        polyfuse.compare("data", test="bad.csv", recipe=recipe, jobs=1)
    with pytest.raises(DataError, match=r"notes\.wav as audio"):
        polyfuse.evaluate("m", "bad.csv", jobs=1)
