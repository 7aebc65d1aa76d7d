"""Training rows are refused in other roles, however they are saved; honest rows are not."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import polyfuse
from polyfuse import DataError
from polyfuse.datasets.samples import Dataset
from polyfuse.datasets.sources import open_source
from polyfuse.extraction.rows import Rows


def first_shared(ours, theirs):
    return Rows([]).first_shared(Dataset("", tuple(ours)), theirs)


def drawn(seed, rows=120, levels=None):
    """Labels in order, and two views of three columns: continuous, or of a few levels."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) * 2 // rows
    tables = {"labels": pd.DataFrame({"label": truth})}
    for name in ("left", "right"):
        values = rng.normal(truth[:, None], 1, (rows, 3)).round(4)
        values = values if levels is None else values.round().clip(0, levels - 1)
        tables[name] = pd.DataFrame(values, columns=["x", "y", "z"])
    return tables


def saved(folder, tables, **options):
    Path(folder).mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(f"{folder}/{name}.csv", index_label="id", **options)
    return open_source(folder).dataset("train").samples


def each(tables, change):
    return {name: change(table) for name, table in tables.items()}


def renumbered(tables):
    return each(tables, lambda table: table.set_axis(table.index[::-1] + 1000))


CHANGES = {
    "columns swapped": lambda t: each(t, lambda table: table.iloc[::-1, ::-1]),
    "view added": lambda t: t | {"more": t["left"] + 1},
    "view removed": lambda t: {"labels": t["labels"], "left": t["left"]},
    "column added": lambda t: t | {n: t[n].assign(w=1) for n in ("left", "right")},
    "index added": lambda t: t | {n: t[n].reset_index() for n in ("left", "right")},
    "view of row numbers added": lambda t: t | {"n": t["left"][[]].reset_index()},
    "ids renumbered": renumbered,
    "some rows": lambda t: each(t, lambda table: table[::3]),
}


@pytest.mark.parametrize("levels", [None, 2])
@pytest.mark.parametrize("change", CHANGES)
def test_training_rows_are_found_however_they_are_saved(change, levels):
    tables = drawn(0, 400, levels)
    training = saved("train", tables)
    copies = saved("test", CHANGES[change](tables), float_format="%.8E", sep=";", decimal=",")
    assert first_shared(copies, training)


def test_one_continuous_row_is_found_under_a_new_id_by_one_view():
    tables, fresh = drawn(0), renumbered(drawn(1))
    fresh["left"].loc[1005] = tables["left"].loc[7]
    copy, original = first_shared(saved("test", fresh), saved("train", tables))
    assert (copy.id, original.id) == ("1005", "7")


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("levels", [2, 4])
def test_honest_rows_that_equal_training_rows_are_accepted(levels, is_sorted):
    sides = []
    for seed in (0, 1):
        tables = drawn(seed, 400, levels)
        del tables["right"]
        if is_sorted:
            order = tables["left"].join(tables["labels"]).sort_values(["label", *"xyz"]).index
            tables = each(tables, lambda t, order=order: t.loc[order].reset_index(drop=True))
        sides.append(saved(str(seed), tables))
    assert {s.digest for s in sides[0]} & {s.digest for s in sides[1]}
    assert first_shared(*sides) is None


def test_the_two_equal_irises_are_named_and_accepted(caplog):
    flowers, species = load_iris(return_X_y=True, as_frame=True)
    tables = {"labels": species.to_frame("label"), "flowers": flowers}
    halves = [saved(str(n), each(tables, lambda t, n=n: t[n::2])) for n in (0, 1)]
    assert first_shared(*halves) is None
    assert "few enough to be chance: 142." in caplog.text


def test_rows_of_an_older_store_are_known_by_their_digests():
    rows = saved("train", drawn(0))
    assert first_shared(rows, [replace(row, content="") for row in rows])


def test_evaluate_refuses_training_rows():
    tables = drawn(0)
    saved("train", tables)
    polyfuse.train("train", name="m", pairs=["lda:*"], combiner="mean")
    saved("test", CHANGES["columns swapped"](CHANGES["view added"](renumbered(tables))))
    with pytest.raises(DataError, match="is also in the training data, as"):
        polyfuse.evaluate("m", "test")
    saved("fresh", drawn(1))
    assert polyfuse.evaluate("m", "fresh")[-1].accuracy > 70
