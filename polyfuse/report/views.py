"""How each kind of answer is laid out in each format."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from enum import StrEnum
from itertools import groupby
from typing import Any

from polyfuse.report.output import Row, plain, print_csv, print_json, print_table

_RATES = ("threshold", "identification", "substitution", "rejection", "reliability", "accuracy")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def show_rows(rows: Sequence[Row], columns: Sequence[str], form: Format) -> None:
    if form is Format.JSON:
        print_json(rows)
    elif form is Format.CSV:
        print_csv(rows, columns)
    else:
        print_table(rows, columns)


def show_records(records: Sequence[Any], kind: type, form: Format) -> None:
    """Show flat dataclasses, one a row."""
    show_rows([vars(record) for record in records], [f.name for f in fields(kind)], form)


def show_results(results: Sequence[Any], kind: type, form: Format) -> None:
    """In a table, what results have in common goes into headings."""
    if form is not Format.TABLE or not results:
        show_records(results, kind, form)
        return
    for number, (heading, same_data) in enumerate(groupby(results, key=_data_heading)):
        print("\n" * (number > 0) + plain(heading))
        for title, group in groupby(same_data, key=_group_heading):
            print(f"\n{plain(title)}")
            print_table([vars(result) for result in group], ["system", *_RATES])


def show_identifications(found: Sequence[Any], form: Format) -> None:
    """JSON nests the candidates; a table or CSV gives each its own columns."""
    if form is Format.JSON:
        print_json(map(asdict, found))
        return
    rows = [_identification_row(each) for each in found]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if form is Format.TABLE:
        columns = [column for column in columns if not column.startswith("score")]
    show_rows(rows, columns, form)


def _data_heading(result: Any) -> str:
    model = f" of {result.model}" if result.model else ""
    role = "tune, held out" if result.split == "tune" else result.split
    return (
        f"Run {result.run}{model}: {result.samples:,} {result.unit}s of {result.dataset} ({role})"
    )


def _group_heading(result: Any) -> str:
    if result.kind == "member":
        return "Members"
    return f"{result.title or 'Combined'}: {result.correspondency}"


def _identification_row(found: Any) -> Row:
    row = {"sample": found.sample, "label": found.label, "reason": found.reason}
    for rank, candidate in enumerate(found.candidates, start=1):
        row[f"candidate_{rank}"] = candidate.label
        row[f"score_{rank}"] = candidate.score
        row[f"probability_{rank}"] = candidate.probability
    return row
