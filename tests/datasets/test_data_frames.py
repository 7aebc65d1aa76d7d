"""DataFrames give what the same tables give as files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from polyfuse import DataError, UsageError
from polyfuse.core.views import TableView
from polyfuse.datasets.data_frames import by_view
from polyfuse.datasets.table_folders import TableFolder

NUMBERS = np.random.default_rng(0).normal(size=(3, 2)) * [1e-12, 1e9]
FRAME = pd.DataFrame(NUMBERS, ["007", 'é, "b"', "NA"], ["a", 1])
SAID = pd.Series(["NA", "x"], ["NA", "007"])
FEATURES = [
    TableView(table="x _1_", columns=("1", "a")),
    TableView(table="said", columns=("NA", "x"), labels=True),
]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype("float32"),
        FRAME.rename_axis("patient").astype("Float64"),
        FRAME.reset_index(names="ID").set_axis([5, 5, 5]),
        pd.concat({"site": FRAME}, names=["place", "id"]),
    ],
)
def test_frames_give_the_values_of_their_files(frame):
    Path("t").mkdir()
    FRAME.to_csv("t/x (1).csv", index_label="id")
    SAID.to_csv("t/said.csv", index_label="id")
    saved = TableFolder(Path("t"))
    held = TableFolder({"said": SAID, "x (1)": frame, "other": None}, {"said", "x _1_"})
    assert [row.name for row in held.unlabelled()] == saved.ids == ["NA", "007", 'é, "b"']
    for feature in FEATURES:
        np.testing.assert_array_equal(held.values(feature), saved.values(feature))
    np.testing.assert_array_equal(held.values(FEATURES[0]), NUMBERS[[2, 0, 1], ::-1].astype("f"))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.assign(a=[1, None, 2]), "DataFrame 'x _1_', row 3, .* column a: the cell is empty"),
        (FRAME.assign(a=["1_2", 1, 2]), "id 007, column a: '1_2' is not a number"),
        (FRAME.set_axis([1, 2, 1]), "repeats the id '1'"),
        (FRAME[["a"]], "lacks the columns 1"),
        (FRAME[:0], "has no rows"),
        (pd.concat({"site": FRAME}), "Name one of them 'id'"),
        (pd.concat({"site": FRAME}, axis=1), "several levels of column names"),
        (NUMBERS, "of type ndarray"),
    ],
)
def test_a_bad_frame_is_named_with_the_cause(frame, message):
    with pytest.raises((DataError, UsageError), match=message):
        TableFolder({"x (1)": frame}).values(FEATURES[0])


def test_a_lone_frame_will_do_only_for_one_view():
    assert list(TableFolder(by_view(FRAME, {"x"})).views) == ["x"]
    with pytest.raises(UsageError, match="by view: x, y"):
        by_view(FRAME, {"x", "y"})
