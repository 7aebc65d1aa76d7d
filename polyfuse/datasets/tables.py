"""Reads delimited text as people save it."""

import glob
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyfuse.core.errors import DataError, listing

# DuckDB detects the separator and the line ends. Quoting and comments are fixed, since an
# apostrophe or a # in a name must not be taken for either.
_READ = """
    select * from read_csv(?, header = false, all_varchar = true, null_padding = true,
        strict_mode = false, sample_size = -1, quote = '"', escape = '"', comment = '',
        hive_partitioning = false, parallel = false)
"""


@dataclass(frozen=True)
class Row:
    """Cells by lower-case column name. Empty cells are left out."""

    file: Path
    #: Counted from the first row under the header, less any empty rows.
    number: int
    cells: dict[str, str]

    def fault(self, cause: str) -> DataError:
        return DataError(f"{self.file}, data row {self.number}: {cause}")


def read_rows(file: Path, key: str, wanted: Collection[str]) -> list[Row]:
    """Return the `wanted` cells of each row under the header, which is the row naming `key`."""
    lines = [[(cell or "").strip() for cell in line] for line in _read(file)]
    lines = [line for line in lines if any(line)]
    top = next((at for at, line in enumerate(lines) if key in map(str.lower, line)), None)
    if top is None:
        raise DataError(f"{file} has no '{key}' column. Name the columns in a header row.")
    names = [name.lower() for name in lines[top]]
    if twice := {name for name in wanted if names.count(name) > 1}:
        raise DataError(f"{file} has more than one column '{listing(twice)}'. Keep one.")
    width = max(at for at, name in enumerate(names) if name) + 1
    rows = []
    for number, line in enumerate(lines[top + 1 :], start=1):
        cells = {name: cell for name, cell in zip(names, line, strict=True) if name in wanted}
        rows.append(Row(file, number, {name: cell for name, cell in cells.items() if cell}))
        if any(line[width:]):
            raise rows[-1].fault("it has more cells than the header. Quote text with separators.")
    return rows


def read_grid(file: Path, key: str, as_text: bool = False) -> tuple[list[str], Any]:
    """Return a table's column names, and its cells as rows x columns. The header names `key`."""
    if file.suffix.lower() == ".parquet":
        ids, others = (f"columns(lambda c: lower(c) {sign} '{key}')" for sign in ("=", "!="))
        chosen = "columns(*)::varchar" if as_text else f"{ids}::varchar, {others}"
        rows = _fetch(
            file, f"select {chosen} from read_parquet(?, hive_partitioning = false)", names=True
        )
    else:
        rows = _read(file)
    top = next((at for at, row in enumerate(rows[:20]) if key in _lower(row)), None)
    filled = [row for row in rows[(top or 0) + 1 :] if any(row) and not _is_blank(row)]
    if top is None or not filled:
        raise DataError(f"{file} needs a header row with a column '{key}', and rows under it.")
    names = [(name or "").strip() for name in rows[top]]
    width = max(at for at, name in enumerate(names) if name) + 1
    cells = np.array(filled, dtype=object)
    if any(not _is_blank(row) for row in cells[:, width:] if width < len(names)):
        raise DataError(f"{file} has more cells than column names. Quote text with separators.")
    return names[:width], cells[:, :width]


def _lower(row: Sequence[Any]) -> list[str]:
    return [str(cell).strip().lower() for cell in row]


def _is_blank(row: Sequence[Any]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in row)


def read_fields(file: Path) -> list[Sequence[str]]:
    """Return the rows of a trial list or score file, where spaces alone may separate fields."""
    rows = _read(file)
    if any(_is_delimited(row) for row in rows[:3]):
        lines = [[cell.strip() for cell in row if cell and not cell.isspace()] for row in rows]
    else:
        # Any comma that the reader split at belongs to a name or a number.
        lines = [",".join(filter(None, row)).split() for row in rows]
    return [line for line in lines if line]


def _is_delimited(row: tuple[str | None, ...]) -> bool:
    cells = [cell for cell in row if cell]
    return len(cells) > 2 or (len(cells) == 2 and len(cells[0].split()) < 3)


def _read(file: Path) -> list[tuple[str | None, ...]]:
    return _fetch(file, _READ)


def _fetch(file: Path, query: str, names: bool = False) -> list[tuple[Any, ...]]:
    import duckdb  # Slow to import, and folders do not need it.

    if not file.is_file():
        raise DataError(f"There is no file '{file}'. Check the path.")
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**offline, "threads": 1}) as reader:
            answer = reader.execute(query, [glob.escape(str(file.absolute()))])
            header = [tuple(column[0] for column in answer.description)] if names else []
            return header + answer.fetchall()
    except duckdb.Error as error:
        cause = re.sub(r"\s+", " ", str(error).split("\n\n")[0])[:200]
        raise DataError(f"Cannot read {file} as a table ({cause}). Save it as UTF-8 CSV.") from None
