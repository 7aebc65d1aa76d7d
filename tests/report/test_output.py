import contextlib
import csv
import io
import json
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyfuse.report.output import (
    print_csv,
    print_csv_rows,
    print_json,
    print_json_rows,
    print_table,
)

ROWS = [
    {"label": "=cmd()", "score": -1.5},
    {"label": '[red]"a,b"\x1b[2J\n', "score": float("inf")},
    {"label": "話者", "score": None},
]


def test_a_table_is_aligned_and_obeys_no_text(capsys):
    print_table(ROWS, ["label", "score"])
    assert capsys.readouterr().out.splitlines() == [
        "label                score",
        "-------------------  -----",
        "=cmd()                -1.5",
        '[red]"a,b"\\x1b[2J\\n    inf',
        "話者",
    ]


def test_csv_holds_no_formula(capsys):
    print_csv(ROWS, ["label", "score"])
    rows = list(csv.reader(capsys.readouterr().out.splitlines()))
    assert rows[1:] == [["'=cmd()", "-1.5"], ['[red]"a,b"\\x1b[2J\\n', ""], ["話者", ""]]


def test_json_keeps_text_exactly_and_stays_valid(capsys):
    print_json(ROWS)
    assert json.loads(capsys.readouterr().out) == [ROWS[0], {**ROWS[1], "score": None}, ROWS[2]]


def printed(function, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return output.getvalue()


def cells(text):
    """Read CSV, taking 1e-07 and 1e-7 for the same."""

    def number(cell):
        return float(cell) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", cell) else cell

    return [list(map(number, row)) for row in csv.reader(io.StringIO(text))]


NUMBERS = st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats()
TEXTS = st.text() | st.sampled_from(["=1", 'a,"b"', "null", "\x1b\x9b\n"])


def as_json(value):
    if isinstance(value, bytes):
        return value.hex()
    return None if isinstance(value, float) and not math.isfinite(value) else value


@given(
    st.lists(st.tuples(NUMBERS | TEXTS | st.binary(), NUMBERS, TEXTS), max_size=6),
    st.lists(TEXTS | st.sampled_from(["=é", "\\", "\ue000"]), min_size=1, max_size=3, unique=True),
)
def test_rows_read_back_the_same_in_blocks_and_one_by_one(rows, columns):
    rows = [row[: len(columns)] for row in rows]
    named = [dict(zip(columns, row, strict=True)) for row in rows]
    text = printed(print_json_rows, rows * 90, columns)
    assert text.isascii()
    assert json.loads(text) == [{k: as_json(v) for k, v in row.items()} for row in named] * 90
    assert json.loads(printed(print_json, iter(named))) * 90 == json.loads(text)
    header, *lines = cells(printed(print_csv, iter(named), columns))
    assert [len(line) for line in (header, *lines)] == [len(columns)] * (len(rows) + 1)
    assert cells(printed(print_csv_rows, rows * 90, columns)) == [header, *lines * 90]


def test_rows_may_differ_in_their_keys_and_hold_any_value():
    rows = [{"a": 1, "b": ["x", "y"]}, {"a": True, "b": None}, {"a": 1.0}]
    assert repr(json.loads(printed(print_json, rows))) == repr(rows)
    assert printed(print_csv, rows, ["a", "b"]) == "a,b\n1,x; y\nTrue,\n1.0,\n"


@pytest.mark.parametrize("show", [print_json, lambda rows: print_csv(rows, ["a"])])
def test_a_row_is_printed_before_the_next_is_made(show, capsys):
    def rows():
        yield {"a": "first"}
        assert "first" in capsys.readouterr().out

    show(rows())
