import csv
import json

from polyfuse.report.output import print_csv, print_json, print_table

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
