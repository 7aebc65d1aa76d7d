"""Prints rows as a table, JSON or CSV. Users' text stays text in each."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from rich.cells import cell_len

Row: TypeAlias = Mapping[str, Any]

_BLOCK = 500
_NUMBERS = {int, float, type(None)}

# Columns of percentages and seconds, by the first word of their names.
_HUNDREDTHS = re.compile(
    "identification|substitution|rejection|reliability|accuracy|eer|false|start|end"
    "|error|loss|difference|contribution|agreement|double"
)
# Control characters, and the marks that reverse the direction of the text after them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Spell out characters that a terminal would obey."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_json(rows: Iterable[Row]) -> None:
    """Print an array with one object a line, each as soon as it comes."""
    before = "[\n"
    for row in rows:
        sys.stdout.write(before + json.dumps({k: _json_value(value) for k, value in row.items()}))
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def print_csv(rows: Iterable[Row], columns: Sequence[str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_csv_value, columns))
    writer.writerows([_csv_value(row.get(column)) for column in columns] for row in rows)


def print_json_rows(rows: Sequence[Sequence[Any]], columns: Sequence[str]) -> None:
    """Like `print_json`, for many rows of SQLite's values."""
    import msgspec

    if not all(json.dumps(name) == f'"{name}"' for name in columns):  # msgspec escapes no key.
        print_json(dict(zip(columns, row, strict=True)) for row in rows)
        return
    names = {f"c{at}": name for at, name in enumerate(columns)}
    record, before = msgspec.defstruct("Row", list(names), rename=names, gc=False), "[\n"
    for block in _blocks(rows):
        cells = [_json_column(column) for column in zip(*block, strict=True)]
        lines = msgspec.json.Encoder().encode_lines(map(record, *cells)).decode()
        sys.stdout.write(before + lines[:-1].replace("\n", ",\n"))
        before = ",\n"
    print("\n]" if rows else "[]")


def print_csv_rows(rows: Sequence[Sequence[Any]], columns: Sequence[str]) -> None:
    """Like `print_csv`, for many rows of SQLite's values."""
    print_csv([], columns)
    for block in _blocks(rows):
        cells = [_csv_column(column) for column in zip(*block, strict=True)]
        print("\n".join(",".join(row) or '""' for row in zip(*cells, strict=True)))


def _blocks(rows: Sequence[Sequence[Any]]) -> Iterator[Sequence[Sequence[Any]]]:
    return (rows[at : at + _BLOCK] for at in range(0, len(rows), _BLOCK))


def _json_column(values: Sequence[Any]) -> Sequence[Any]:
    import msgspec

    if _NUMBERS.issuperset(map(type, values)):
        return values
    # Text goes through json, which escapes whatever a terminal might obey or fail to show.
    texts = {v: msgspec.Raw(json.dumps(_json_value(v))) for v in set(values)}
    return [texts[value] for value in values]


def _csv_column(values: Sequence[Any]) -> Sequence[str]:
    import msgspec

    if _NUMBERS.issuperset(map(type, values)):  # msgspec writes floats ten times faster than repr.
        return msgspec.json.encode(values)[1:-1].decode().replace("null", "").split(",")
    texts = {value: _quoted(_csv_value(value)) for value in set(values)}
    return [texts[value] for value in values]


def _quoted(value: Any) -> str:
    text = "" if value is None else str(value)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def print_table(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """Align columns, numbers to the right. Nothing is wrapped or cut, so lines can be searched."""
    laid_out = [_column(name, [row.get(name) for row in rows]) for name in columns]
    print("\n".join("  ".join(line).rstrip() for line in zip(*laid_out, strict=True)))


def _column(name: str, values: list[Any]) -> list[str]:
    cells = [plain(name), *(_cell(name, value) for value in values)]
    lengths = [cell_len(cell) for cell in cells]
    width = max(lengths)
    cells.insert(1, "-" * width)
    gaps = [" " * (width - length) for length in (lengths[0], width, *lengths[1:])]
    if any(type(value) in (int, float) for value in values):
        return [gap + cell for gap, cell in zip(gaps, cells, strict=True)]
    return [cell + gap for gap, cell in zip(gaps, cells, strict=True)]


def _cell(column: str, value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if _HUNDREDTHS.match(column) or abs(value) >= 100 else f"{value:.4g}"
    return "" if value is None else plain(str(_json_value(value)))


def _json_value(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _csv_value(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return _json_value(value)
    # A spreadsheet would run such a cell as a formula. The apostrophe marks it as text.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + plain(value)
