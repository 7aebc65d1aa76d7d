"""Prints rows as a table, JSON or CSV. Users' text stays text in each."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, TypeAlias, TypeVar

from rich.cells import cell_len

Row: TypeAlias = Mapping[str, Any]
#: A row's values, in the order of its columns.
Cells: TypeAlias = Sequence[Any]
T = TypeVar("T")

_BLOCK = 500
_NUMBERS = {int, float, type(None)}
_TEXTS = {str, type(None)}
# msgspec takes no key with an escape in it. These stand in, as the JSON is otherwise all ASCII.
_BACKSLASH, _QUOTE = "\ue000", "\ue001"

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
    """Print an array with one object a line. An iterator's rows are printed as they come."""
    _print_array(
        _json_lines([tuple(row.values()) for row in alike], columns)
        for block in _blocks(rows)
        for columns, alike in groupby(block, key=tuple)
    )


def print_json_rows(rows: Iterable[Cells], columns: Sequence[str]) -> None:
    _print_array(_json_lines(block, tuple(columns)) for block in _blocks(rows))


def print_csv(rows: Iterable[Row], columns: Sequence[str]) -> None:
    _print_lines(([tuple(map(row.get, columns)) for row in b] for b in _blocks(rows)), columns)


def print_csv_rows(rows: Iterable[Cells], columns: Sequence[str]) -> None:
    _print_lines(_blocks(rows), columns)


def _blocks(rows: Iterable[T]) -> Iterator[Sequence[T]]:
    """Group the rows that are at hand, since a column is spelt much faster than its cells."""
    if isinstance(rows, Sequence):
        return (rows[at : at + _BLOCK] for at in range(0, len(rows), _BLOCK))
    return ([row] for row in rows)


def _print_array(blocks: Iterable[str]) -> None:
    before = "[\n"
    for lines in blocks:
        sys.stdout.write(before + lines)
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def _json_lines(block: Sequence[Cells], columns: tuple[str, ...]) -> str:
    import msgspec

    def cell(value: Any) -> msgspec.Raw:
        # json escapes whatever a terminal might obey or fail to show, and msgspec does not.
        return msgspec.Raw(json.dumps(_json_value(value)))

    records = map(_record(columns), *_spelt(block, cell, numbers=iter))
    lines = msgspec.json.Encoder().encode_lines(records).decode()
    return lines[:-1].replace("\n", ",\n").replace(_BACKSLASH, "\\").replace(_QUOTE, '"')


@lru_cache
def _record(columns: tuple[str, ...]) -> Callable[..., Any]:
    """Return a class for rows, which is much quicker to make and encode than a dict."""
    import msgspec

    keys = (json.dumps(c)[1:-1].replace("\\", _BACKSLASH).replace('"', _QUOTE) for c in columns)
    names = {f"c{at}": key for at, key in enumerate(keys)}
    return msgspec.defstruct("Row", list(names), rename=names, gc=False)


def _print_lines(blocks: Iterable[Sequence[Cells]], columns: Sequence[str]) -> None:
    for block in chain([[columns]], blocks):
        lines = map(",".join, zip(*_spelt(block, _csv_cell, _csv_numbers), strict=True))
        print("\n".join([line or '""' for line in lines]))


def _spelt(
    block: Sequence[Cells], cell: Callable[[Any], T], numbers: Callable[[Cells], Iterable[T]]
) -> Iterator[Iterable[T]]:
    """Yield each column as a format spells it: numbers all at once, and each text only once."""
    for values in zip(*block, strict=True):
        kinds = set(map(type, values))
        if kinds == {type(None)}:
            yield [cell(None)] * len(values)
        elif kinds <= _NUMBERS:
            yield numbers(values)
        elif kinds <= _TEXTS:
            yield map({value: cell(value) for value in set(values)}.__getitem__, values)
        else:
            yield map(cell, values)


def _csv_numbers(values: Cells) -> list[str]:
    import msgspec  # It writes floats ten times faster than repr.

    return msgspec.json.encode(values)[1:-1].decode().replace("null", "").split(",")


def _csv_cell(value: Any) -> str:
    value = "; ".join(map(str, value)) if isinstance(value, list) else _json_value(value)
    if not isinstance(value, str):
        text = "" if value is None else str(value)
    else:  # A spreadsheet would run such a cell as a formula. The apostrophe marks it as text.
        text = "'" * value.lstrip().startswith(("=", "+", "-", "@")) + plain(value)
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
