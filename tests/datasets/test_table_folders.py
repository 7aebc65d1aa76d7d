"""Which rows, columns and labels of a folder of tables are used, and what is said of the rest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polyfuse
from polyfuse import DataError
from polyfuse.core.views import TableView
from polyfuse.datasets.sources import open_source
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.extraction.rows import Rows

IDS = [f"r{n}" for n in range(120)]
LABELS = pd.DataFrame({"id": IDS, "label": np.repeat(["cat", "dog", "eel"], 40)})
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["a", "b"])
NOISE = NOISE.assign(id=IDS)


def write(folder="t", labels=LABELS, **views):
    Path(folder).mkdir(exist_ok=True)
    for name, table in {"labels": labels, **views}.items():
        table.to_csv(f"{folder}/{name}.csv", index=False)
    return TableFolder(Path(folder))


def test_noise_with_an_index_scores_as_noise(caplog):
    write(x=NOISE.reset_index())
    trained = polyfuse.train("t", name="m", pairs=["lda:x"], combiner="mean")
    assert trained.results[0].accuracy < 50
    assert caplog.text.count("as row numbers: index.") == 1


@pytest.mark.parametrize(
    "view",
    [
        NOISE.reset_index().reset_index(),
        NOISE[:3].reset_index(),
        pd.concat([NOISE[:60], NOISE[60:]], keys=[0, 1]).reset_index(),
        NOISE.set_index("id", drop=False).rename_axis(None).reset_index(),
        NOISE.assign(**{"Unnamed: 0.1": range(120), "Unnamed: 0": range(120)}),
        NOISE.assign(X=range(1, 121)),
        NOISE.assign(serial=range(5000, 5120)).sample(frac=0.6, random_state=0),
    ],
)
def test_row_numbers_are_no_features(view):
    assert write(x=view).columns_of("x", labels=False) == ("a", "b")


def test_measurements_that_look_like_row_numbers_are_features():
    rng = np.random.default_rng(0)
    view = NOISE.assign(
        index=rng.uniform(1, 2, 120),
        price=np.sort(rng.choice(10**6, 120, replace=False)),
        age=np.sort(rng.integers(100, size=120)),
        **{f"level_{n}": rng.integers(9, size=120) for n in range(3)},
    )
    assert write(x=view).columns_of("x", labels=False) == tuple(view.columns.drop("id"))


def test_a_model_that_was_trained_on_an_index_still_gets_it():
    values = write(x=NOISE.reset_index()).values(TableView(table="x", columns=("index", "a")))
    assert values[:, 0].tolist() == list(range(120))


def test_an_index_does_not_hide_a_view_of_labels():
    view = write(said=LABELS.reset_index()).views["said"]
    assert view.is_text()
    assert view.labels() == list(LABELS.label)


def test_row_numbers_that_cannot_be_left_out_are_refused():
    with pytest.raises(DataError, match="column index: it numbers the rows"):
        write(x=NOISE[["id"]].reset_index()).columns_of("x", labels=False)
    np.save("t/y.npy", np.c_[NOISE.a, range(120)])
    with pytest.raises(DataError, match="column 1: it numbers the rows"):
        TableFolder(Path("t")).columns_of("y", labels=False)


def test_one_bad_cell_does_not_make_numbers_a_view_of_text():
    view = NOISE[["id"]].assign(a=["1_2", *NOISE.a[1:]])
    write(x=NOISE, y=view)
    with pytest.raises(DataError, match="'1_2' is not a number"):
        polyfuse.train("t", name="m", pairs=["lda:*"])


def test_every_row_and_file_that_is_left_out_is_reported(caplog):
    Path("t").mkdir()
    for name in ("z.csv.gz", "README.txt"):
        Path("t", name).touch()
    empty = NOISE[:1].assign(a=np.nan, b=np.nan)
    table = write(labels=LABELS[:110], x=pd.concat([empty, NOISE[5:]]), y=NOISE[3:100])
    assert [sample.id for sample in table.samples()] == IDS[3:110]
    expected = [
        "z.csv.gz",
        "3 of the 110 ids in t/labels.csv are in no view: r0, r1, r2.",
        "10 ids in the views are not in t/labels.csv: r110,",
        "x.csv has nothing for 2 of 107 rows",
        "y.csv has nothing for 10 of 107 rows",
    ]
    for message, part in zip(caplog.messages, expected, strict=True):
        assert part in message


def test_ids_that_mostly_fail_to_join_are_refused():
    with pytest.raises(DataError, match=r"96 of the 120 ids .* are in no view: r24,"):
        write(x=NOISE[:24]).samples()
    assert len(write(y=NOISE).samples()) == 120
    with pytest.raises(DataError, match=r"x\.csv shares only 24 ids .* has s24, and lacks r24"):
        write(x=NOISE.assign(id=[*IDS[:24], *(f"s{n}" for n in range(24, 120))])).samples()


def classes_of(counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    write(labels=pd.DataFrame({"id": IDS[: len(labels)], "label": labels}), x=NOISE)
    Rows([]).require_trainable(dataset := open_source("t").dataset("train"))
    return set(dataset.classes)


@pytest.mark.parametrize(
    "counts",
    [
        {"cat": 40, "dog": 40, "Cat": 3},
        {"y": 40, "n": 40, "Y": 3},
        {"0": 40, "1": 40, "1.0": 3},
        {"cat": 40, "dog": 40, "NA": 40},
        {"0": 40, "1": 40, "none": 40},
        {"M": 40, "F": 40, "NA": 40},
        {"TRUE": 40, "FALSE": 40, "NA": 40},
        {"cat": 40, "dog": 40, "None": 40},
        {"cat": 40, "dog": 40, "nan": 40},
        {"EU": 40, "APAC": 40, "NA": 2},
    ],
    ids=str,
)
def test_a_label_in_doubt_is_refused_until_it_is_listed(counts):
    *_, label = counts
    with pytest.raises(DataError, match=rf"'{label}' in {counts[label]} of its rows.*classes\.txt"):
        classes_of(counts)
    Path("t/classes.txt").write_text(f"{label}\r\n", encoding="utf-8-sig")
    assert classes_of(counts) == set(counts)


@pytest.mark.parametrize(
    "counts",
    [
        {"a": 40, "A": 25, "b": 40},
        {**dict.fromkeys("abcdefghij", 10), **dict.fromkeys("ABCDEFGHIJ", 2)},
        {"EU": 50, "NA": 30, "APAC": 40},
        {"None": 70, "Mild": 30, "Severe": 20},
    ],
)
def test_real_classes_that_look_doubtful_just_work(counts):
    assert classes_of(counts) == set(counts)


def test_predictions_must_spell_the_classes_as_the_labels_do():
    with pytest.raises(DataError, match="'Cat' for 'cat'"):
        write(said=LABELS.replace("cat", "Cat")).columns_of("said", labels=True)
