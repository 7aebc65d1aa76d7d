import csv
import re
import shlex
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import polyfuse
from polyfuse import DataError, UsageError
from tests.helpers import ROOT, cli, cli_json, install_plugin

CLASSES = np.array(["007", "7", "a b"])
QUICK = {"name": "m", "pairs": ["lda:*"], "combiner": "mean"}


def write_views(folder, seed=0, rows=90):
    """Write labels and two views, each shuffled, and return the tables."""
    rng = np.random.default_rng(seed)
    truth, ids = np.arange(rows) % 3, [f"{seed}{n:04}" for n in range(rows)]
    tables = {"labels": pd.DataFrame({"id": ids, "label": CLASSES[truth]})}
    for name in ("left", "right"):
        values = rng.normal(3 * np.eye(3)[truth], 1).round(4)
        tables[name] = pd.DataFrame(values, columns=["x", "y", "z"]).assign(id=ids)
    Path(folder).mkdir()
    for name, table in tables.items():
        table.sample(frac=1, random_state=rng).to_csv(f"{folder}/{name}.csv", index=False)
    return tables


def answers(folder):
    return {each.sample: each.candidates for each in polyfuse.identify("m", folder)}


def test_views_are_joined_by_id_and_labels_stay_as_typed():
    write_views("train")
    truth = write_views("new", seed=1)["labels"].set_index("id")["label"]
    Path("new/labels.csv").unlink()
    assert polyfuse.train("train", name="m").classes == tuple(CLASSES)
    found = cli_json("identify", "m", "new")
    assert np.mean([each["label"] == truth[each["sample"]] for each in found]) > 0.9
    assert "unknown" not in {each["reason"] for each in found}


RESAVES = {
    "left.tsv": lambda table, file: table.to_csv(file, sep="\t", index=False),
    "left.parquet": lambda table, file: duckdb.from_df(table.astype({"id": object})).to_parquet(
        file
    ),
    "left.CSV": lambda table, file: table.to_csv(file, sep=";", decimal=",", encoding="utf-8-sig"),
    "left.csv": lambda table, file: Path(file).write_text(
        "My table\r\n\r\n" + table[["z", "id", "x", "y"]].to_csv(index=False).replace("id", " ID ")
    ),
}


@pytest.mark.parametrize("name", [*RESAVES, "left.npy"])
def test_a_view_in_any_form_gives_the_same_answers(name):
    write_views("train")
    tables = write_views("new", seed=1)
    polyfuse.train("train", **QUICK)
    expected = answers("new")
    Path("new/left.csv").unlink()
    if name in RESAVES:
        RESAVES[name](tables["left"], f"new/{name}")
        assert answers("new") == expected
    else:
        tables["labels"].to_csv("new/labels.csv", index=False)
        np.save("new/left.npy", tables["left"][["x", "y", "z"]])
        assert polyfuse.train("new", **QUICK).results[0].accuracy > 90


def test_identify_reads_what_the_model_needs_and_nothing_else():
    tables = write_views("train")
    Path("train/left.csv").rename("train/left (1).csv")
    assert polyfuse.train("train", **QUICK).results[0].system == "lda:left _1_"
    expected = answers("train")
    tables["labels"][:4].to_csv("train/labels.csv", index=False)
    tables["right"].rename(columns=str.upper).assign(note="seen").to_csv("train/right.csv")
    Path("train/decisions.csv").touch()
    assert answers("train") == expected
    for name in ("left (1)", "right"):
        Path(f"train/{name}.csv").unlink()
    with pytest.raises(DataError, match="no tables of left _1_, right"):
        answers("train")
    with pytest.raises(UsageError, match="reads tables"):
        polyfuse.timeline("m", "train")


def test_a_class_of_rows_can_be_enrolled_and_verified():
    labels = write_views("train")["labels"]
    labels[labels.label != "7"].to_csv("train/labels.csv", index=False)
    polyfuse.train("train", name="m", pairs=["cosine:*"], combiner="logistic")
    write_views("more", seed=1)
    assert polyfuse.enroll("m", "7", "more").is_new
    truth = write_views("new", seed=2)["labels"].set_index("id")["label"]
    found = polyfuse.verify("m", "7", "new")
    best = sorted(found, key=lambda each: -each.score)[:25]
    assert {truth[each.sample] for each in best} == {"7"}
    assert best[0].accepted


def test_a_row_that_lacks_a_view_is_fused_from_the_others():
    tables = write_views("train")
    tables["left"].iloc[10:].to_csv("train/left.csv", index=False)
    polyfuse.train("train", **QUICK)
    first = next(f for f in polyfuse.identify("m", "train", explain=True) if f.sample == "00000")
    assert [(member.best, member.weight) for member in first.members] == [(None, 0), ("007", 1)]
    assert first.label == "007"


def test_folds_keep_groups_whole():
    """Each group's rows are near copies, with a label that the features do not predict."""
    rng, groups = np.random.default_rng(0), np.arange(300) // 5
    labels = pd.DataFrame({"id": range(300), "label": groups % 2})
    Path("data").mkdir()
    np.save("data/x.npy", rng.normal(size=(60, 8))[groups] + rng.normal(0, 0.01, (300, 8)))
    accuracies = []
    for table in (labels, labels.assign(group=groups)):
        table.to_csv("data/labels.csv", index=False)
        accuracies.append(polyfuse.train("data", name="m", pairs=["svm:x"]).results[0].accuracy)
    assert accuracies[0] > 90
    assert accuracies[1] < 70


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: pd.concat([t, t[:1]]), "row 92: it repeats the id '00000' of row 2"),
        (
            lambda t: t.assign(x=["oops", *t.x[1:]]),
            "row 2, id 00000, column x: 'oops' is not a number",
        ),
        (lambda t: t.assign(y=[None, *t.y[1:]]), "id 00000, column y: the cell is empty"),
        (lambda t: t.assign(x="1,250"), "thousands or decimals"),
        (lambda t: t.assign(id=t.id + "!"), "none of the ids"),
        (lambda t: t.drop(columns="id"), "no 'id' column"),
        (lambda t: t.assign(label=1), "'label' among its features"),
        (lambda t: t.assign(group=1), "'group' among its features"),
        (
            lambda t: t.assign(id=[*t.id[:50], *t.id[50:].astype(int)]),
            "the id 50, and another file 00050",
        ),
        (lambda t: t.assign(x=t.x + 1.7e9), "varies only past the seventh digit"),
    ],
)
def test_a_bad_view_names_the_file_and_the_cause(spoil, message):
    spoil(write_views("train")["left"]).to_csv("train/left.csv", index=False)
    with pytest.raises(DataError, match=rf"left\.csv.*{message}"):
        polyfuse.train("train", **QUICK)


def test_features_and_data_of_different_kinds_are_told_apart(voices):
    write_views("train")
    with pytest.raises(UsageError, match="Did you mean 'left'"):
        polyfuse.train("train", name="m", pairs=["svm:lefd"])
    with pytest.raises(UsageError, match="holds tables, and these need files"):
        polyfuse.train("train", name="m", recipe="chen1997")
    with pytest.raises(DataError, match="also in the training data"):
        polyfuse.compare("train", test="train")


def write_outputs(folder, seed, rows):
    """Three models' outputs: probabilities, logits with the columns reversed, and labels."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=rows)
    logits = rng.normal(1.6 * np.eye(3)[truth], 1, (3, rows, 3))
    Path(folder).mkdir()
    for name, table in {
        "forest": pd.DataFrame(softmax(logits[0], axis=1), columns=CLASSES),
        "network": pd.DataFrame(logits[1], columns=CLASSES).iloc[:, ::-1],
        "rules": pd.DataFrame({"prediction": CLASSES[logits[2].argmax(axis=1)]}),
    }.items():
        table.to_csv(f"{folder}/{name}.csv", index_label="id")
    return pd.DataFrame({"label": CLASSES[truth]})


def test_the_walk_through_in_the_docs_keeps_its_reliability_on_new_data():
    write_outputs("validation", 0, 4000).to_csv("validation/labels.csv", index_label="id")
    truth = write_outputs("new", 1, 20_000)["label"]
    block = re.search(
        r"```sh\n(polyfuse train validation.*?)```",
        (ROOT / "docs/tables.md").read_text(),
        re.DOTALL,
    )
    train, identify = (shlex.split(line)[1:] for line in block[1].replace("\\\n", "").splitlines())
    assert "cannot be reached" not in cli(*train).stderr
    rows = list(csv.DictReader(cli(*identify[: identify.index(">")]).stdout.splitlines()))
    right = [row["label"] == truth[int(row["sample"])] for row in rows if row["label"]]
    assert len(rows) == 20_000
    assert len(right) > 10_000
    assert np.mean(right) >= 0.99


def test_the_default_beats_every_view_of_real_digits(shared):
    *members, fused = polyfuse.train(shared / "data" / "digits-views", name="m").results
    assert len(members) == 6
    assert 100 - fused.accuracy < 1.3 < 100 - max(member.accuracy for member in members)


def test_compare_and_auto_work_on_tables():
    write_views("train")
    write_views("test", seed=1)
    found = polyfuse.compare("train", test="test", pairs=["lda:*"], combiners=["auto", "knora"])
    assert [each.system for each in found][:3] == ["lda:left", "lda:right", "knora"]
    assert min(each.accuracy for each in found[2:4]) > 90


def test_the_digits_demo_shows_a_gain_from_fusion():
    *members, fused = cli_json("demo", "digits")
    assert len(members) == 3
    assert fused["accuracy"] > max(member["accuracy"] for member in members)


LETTERS = """
    import numpy as np
    from polyfuse.core import Extractor, Spec, hookimpl

    class Letters(Extractor):
        input = "path"

        def extract(self, source):
            return np.array([[source.read_text().count(letter) for letter in "abc"]])

    class Sums(Extractor):
        input = "row"

        def extract(self, source):
            return (source["left"] + source["right"])[None]

    @hookimpl
    def polyfuse_extractors():
        return [Spec("letters", "", "letters:Letters"), Spec("sums", "", "letters:Sums")]
"""


def test_extractors_may_take_any_file_or_a_row(tmp_path):
    site = install_plugin(tmp_path / "site", "letters", LETTERS)
    for label, number in np.ndindex(2, 6):
        Path(f"texts/{label}").mkdir(parents=True, exist_ok=True)
        Path(f"texts/{label}/{number}.txt").write_text(
            "ab"[label] * (9 + number) + "c" * (number % 3)
        )
    Path("new.md").write_text("bbbbbbbbbbc")
    cli("train", "texts", "--name", "t", "--pair", "cosine:letters", "--jobs", 1, plugins=site)
    assert cli_json("identify", "t", "new.md", plugins=site)[0]["label"] == "1"
    claims = cli_json("verify", "t", "1", "texts", plugins=site)
    assert [each["score"] > 0 for each in claims] == [False] * 6 + [True] * 6
    write_views("train")
    assert (
        cli_json("train", "train", "--name", "r", "--pair", "lda:sums", plugins=site)[0]["accuracy"]
        > 95
    )


def write_two_clusters(change):
    labels = np.arange(240) % 2
    Path("t").mkdir()
    Path("t/labels.csv").write_text("id,label\n" + "".join(f"{n},c{n % 2}\n" for n in range(240)))
    rows = change(np.random.default_rng(0).normal(4 * labels[:, None], size=(240, 3)))
    header = ",".join(["id", *(f"c{column}" for column in range(rows.shape[1]))])
    np.savetxt("t/x.csv", np.c_[range(240), rows], "%g", ",", header=header, comments="")


@pytest.mark.parametrize("classifier", ["gmm(components=2)", "vq(codewords=2)", "svm"])
def test_one_wild_cell_does_not_stop_training(classifier):
    write_two_clusters(lambda rows: rows + 1e20 * np.eye(240, 3, k=2))
    trained = polyfuse.train("t", name="m", pairs=[f"{classifier}:x"], combiner="mean")
    assert trained.results[-1].accuracy > 95


def test_distances_do_not_depend_on_the_units_of_a_column():
    write_two_clusters(lambda rows: np.c_[1e-30 * rows, 1e9 * (np.arange(240) % 7)])
    trained = polyfuse.train("t", name="m", pairs=["vq(codewords=2):x"], combiner="mean")
    assert trained.results[-1].accuracy > 95


def test_a_model_that_could_not_be_read_back_is_not_stored():
    write_two_clusters(lambda rows: 1e-42 * np.c_[-rows[:, 0], rows[:, 1]])
    with pytest.raises(polyfuse.DataError, match="Rescale the features"):
        polyfuse.train("t", name="m", pairs=["scores(kind=logit):x"], combiner="mean")
    assert polyfuse.list_models() == []
