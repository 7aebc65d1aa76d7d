import contextlib
import csv
import io
import json
import re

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


@given(
    st.lists(st.tuples(NUMBERS | TEXTS | st.binary(), NUMBERS, TEXTS), max_size=6),
    st.lists(
        st.sampled_from(["a", "b c", "count(*)", "=é", '"']), min_size=1, max_size=3, unique=True
    ),
)
def test_many_rows_are_printed_as_few_are(rows, columns):
    rows = [row[: len(columns)] for row in rows] * 90
    named = [dict(zip(columns, row, strict=True)) for row in rows]
    as_json = printed(print_json_rows, rows, columns)
    assert as_json.isascii()
    assert json.loads(as_json) == json.loads(printed(print_json, named))
    assert cells(printed(print_csv_rows, rows, columns)) == cells(
        printed(print_csv, named, columns)
    )
