from pathlib import Path

import numpy as np
import pytest

import polyfuse
from polyfuse import DataError, UsageError
from tests.helpers import cli, cli_json
from tests.storage.freeze import FROZEN
from tests.storage.stores import thawed


def write_trials(prefix, seed, count=4000):
    """Write a key and two shuffled score files, and return the true LLR of each trial."""
    rng = np.random.default_rng(seed)
    is_target, names = rng.random(count) < 0.3, [f"s{n % 40} {prefix}{n}" for n in range(count)]
    a, b = rng.normal(is_target * 2, 1), rng.normal(is_target, 1)
    words = np.where(is_target, "target", "nontarget")
    for file, values in (("key", words), ("a", a * 10 + 3), ("b", b / 50)):
        lines = [f"{name} {value}\n" for name, value in zip(names, values, strict=True)]
        Path(f"{prefix}.{file}").write_text("".join(rng.permutation(lines)))
    return dict(zip(names, 2 * a - 2 + b - 0.5, strict=True))


def test_fusion_is_matched_by_trial_stored_and_calibrated():
    write_trials("dev", 0, count=40_000)
    truth = write_trials("new", 1)
    found = cli_json("fuse", "dev.a", "dev.b", "--key", "dev.key", "--apply", "new.a", "new.b")
    assert np.mean([abs(truth[f"{f['speaker']} {f['sample']}"] - f["score"]) for f in found]) < 0.15
    a, b, fused = cli_json("results")
    assert fused["eer"] < a["eer"] < b["eer"]
    cli("fuse", "--apply", "new.a", "new.b", "--output", "out")
    assert [
        float(line.split()[2]) for line in Path("out").read_text().splitlines()
    ] == pytest.approx([f["score"] for f in found], abs=1e-6)
    with pytest.raises(UsageError, match=r"one file for each of dev\.a, dev\.b"):
        polyfuse.fuse(apply=["new.a"])
    with pytest.raises(UsageError, match="fuses score files"):
        polyfuse.identify("fusion", "out")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "   "),
        lambda text: "enrol,test,score\n" + text.replace(" ", ","),
        lambda text: text.replace(" ", ";").replace(".", ","),
        lambda text: text.replace(".", ","),
        lambda text: "".join(f"{s} {a} {b}\n" for a, b, s in map(str.split, text.splitlines())),
    ],
)
def test_a_score_file_as_people_save_it(resave):
    write_trials("dev", 0, count=60)
    Path("other").write_bytes(resave(Path("dev.a").read_text()).encode())
    assert (
        polyfuse.fuse(["other"], key="dev.key").weights
        == polyfuse.fuse(["dev.a"], key="dev.key").weights
    )


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        ("", "lacks trials: 's7 dev7'"),
        ("s7 dev7 1\ns7 dev7 2\n", "row 61: it repeats the trial 's7 dev7' of row 60"),
        ("s7 dev7 nan\n", "for 's7 dev7', 'nan' is not"),
        ("s7 dev7 -inf\n", "for 's7 dev7', '-inf' is not"),
        ("s7 dev7\n", "cannot read 's7 dev7'"),
    ],
)
def test_missing_duplicate_and_non_finite_trials_are_named(replacement, message):
    write_trials("dev", 0, count=60)
    lines = [line for line in Path("dev.b").read_text().splitlines(True) if " dev7 " not in line]
    Path("dev.b").write_text("".join(lines) + replacement)
    with pytest.raises(DataError, match=rf"dev\.b.*{message}"):
        polyfuse.fuse(["dev.a", "dev.b"], key="dev.key")
    assert not Path("polyfuse.db").exists()


def test_wespeakers_scores_are_their_own_key():
    write_trials("dev", 0, count=60)
    truths = dict(line.rsplit(" ", 1) for line in Path("dev.key").read_text().splitlines())
    lines = Path("dev.a").read_text().splitlines()
    Path("both").write_text("".join(f"{x} {truths[x.rsplit(' ', 1)[0]]}\n" for x in lines))
    expected = polyfuse.fuse(["dev.a", "dev.b"], key="dev.key").weights
    assert polyfuse.fuse(["both", "dev.b"]).weights == pytest.approx(expected)
    with pytest.raises(UsageError, match="--key"):
        polyfuse.fuse(["dev.a", "dev.b"])


def test_files_in_another_order_are_matched_by_name_or_refused():
    write_trials("dev", 0, count=400)
    write_trials("new", 1, count=400)
    fused = polyfuse.fuse(["dev.a", "dev.b"], key="dev.key", apply=["new.a", "new.b"])
    swapped = polyfuse.fuse(apply=["new.b", "new.a"])
    assert dict(zip(swapped.trials, swapped.scores, strict=True)) == dict(
        zip(fused.trials, fused.scores, strict=True)
    )
    Path("new.a").rename("x")
    Path("new.b").rename("y")
    assert polyfuse.fuse(apply=["x", "y"]).scores == fused.scores
    with pytest.raises(DataError, match=r"x like dev\.a, y like dev\.b"):
        polyfuse.fuse(["dev.a", "dev.b"], key="dev.key", apply=["y", "x"], output="out")
    with pytest.raises(DataError, match="hold the same scores"):
        polyfuse.fuse(apply=["x", "x"])
    assert len(polyfuse.list_models()) == 1
    assert not Path("out").exists()


def test_an_imported_fusion_still_knows_its_systems_scale():
    write_trials("dev", 0, count=400)
    polyfuse.fuse(["dev.a"], key="dev.key")
    polyfuse.export_model("fusion", "file")
    polyfuse.import_model("file", name="copy")
    with pytest.raises(DataError, match=r"dev\.b has scores from .*, and dev\.a had"):
        polyfuse.fuse(apply=["dev.b"], name="copy")


def test_a_released_fusion_matches_files_by_name():
    files = [FROZEN / "inputs" / name for name in ("one.scores", "two.scores")]
    store = thawed("0002")
    expected = polyfuse.fuse(apply=files, store=store).scores
    assert polyfuse.fuse(apply=files[::-1], store=store).scores == expected
