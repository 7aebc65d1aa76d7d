"""One table of a folder: a row for each id, and numbers or a label in its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.row_numbers import row_number_columns
from polyfuse.datasets.tables import Reader, Table, require_size, shown, why_no_number
from polyfuse.datasets.text import TextFile, fault_at, normal

# What pandas and R write for an index that has no name. Such columns are not even read.
_INDEX_COLUMN = re.compile(r"|unnamed: \d+|__index_level_\d+__", re.IGNORECASE)
_LARGEST = 1e30
_CELLS_AT_ONCE = 1_000_000
_ROWS_TO_JUDGE = 200


@dataclass(frozen=True)
class View:
    """`ids` is None for an .npy file, whose rows go by position."""

    file: TextFile
    ids: list[str] | None
    #: Each row's number in the file.
    rows: Ints
    columns: tuple[str, ...]
    #: Rows x columns: NaN for an empty cell, and infinite for one that is no number.
    cells: Floats
    #: The columns, such as timestamps, whose variation was lost in float32.
    erased: Bools
    #: The columns that number the rows. Only a model that was trained on them reads them.
    row_numbers: tuple[str, ...]
    #: The cells as text, if there is only one column, or only one besides row numbers.
    texts: list[str] | None

    @classmethod
    def read(cls, file: TextFile, reader: Reader) -> "View":
        if isinstance(file, Path) and file.suffix.lower() == ".npy":
            return cls._of_array(file, _read_array(file))
        table = reader.table(file, "id")
        kept = _named_columns(table)
        [ids] = table.texts(table.places(["id"]).values())
        require_size(file, len(ids), len(kept))
        cells, erased = _rounded(table.numbers(kept))
        filled = np.flatnonzero((ids != "") | ~np.isnan(cells).all(axis=1))
        checked = checked_ids(file, ids[filled], filled + 1)
        columns = tuple(table.names[at] for at in kept)
        cells = cells[filled]
        row_numbers = row_number_columns(columns, cells)
        features = [at for at in kept if table.names[at] not in row_numbers] or kept
        texts = None
        if len(features) == 1:
            texts = normal(table.texts(features)[0][filled])
        else:
            _require_only_features(file, columns)
        return cls(file, checked, filled + 1, columns, cells, erased, row_numbers, texts)

    @classmethod
    def _of_array(cls, file: TextFile, array: Any) -> "View":
        texts = normal(np.char.strip(array[:, 0].astype(str))) if array.shape[1] == 1 else None
        exact = _parsed(array) if array.dtype.kind == "U" else array
        rows, columns = np.arange(len(array)) + 1, tuple(map(str, range(array.shape[1])))
        cells, erased = _rounded(exact)
        row_numbers = row_number_columns(columns, cells)
        return cls(file, None, rows, columns, cells, erased, row_numbers, texts)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The columns that may be trained on."""
        return tuple(name for name in self.columns if name not in self.row_numbers)

    def is_text(self) -> bool:
        """Say whether this is one column of labels, most of which are not numbers."""
        if not self.is_narrow:
            return False
        cells = self.cells_of(self.features)
        return bool(np.isinf(cells).sum() > np.isfinite(cells).sum())

    @property
    def is_narrow(self) -> bool:
        return len(self.features) == 1

    @cached_property
    def filled(self) -> Bools:
        """Which rows are not empty throughout."""
        if self.is_text():
            return np.asarray(np.array(self.texts) != "")
        return np.asarray(~np.isnan(self.cells_of(self.features or self.columns)).all(axis=1))

    def cells_of(self, columns: Sequence[str]) -> Floats:
        """Return rows x these columns, unchecked."""
        if tuple(columns) == self.columns:
            return self.cells
        return self.cells.take(self._places(columns), axis=1)

    def is_continuous(self) -> bool:
        """Say whether three columns or more hardly ever repeat a value, as measurements do."""
        if len(self.features) < 3:
            return False
        some = self.cells[:: len(self.cells) // _ROWS_TO_JUDGE + 1, self._places(self.features)]
        values = np.sort(np.unique(some, axis=0), axis=0)
        if len(values) < 20:
            return False
        return bool(((values[1:] > values[:-1]).mean(axis=0) >= 0.95).sum() >= 3)

    def require_no_row_numbers(self) -> None:
        if self.row_numbers:
            raise DataError(
                f"{self.file}, column {self.row_numbers[0]}: it numbers the rows, which is no "
                "feature. Remove it or, if it is a measurement, scale it to fractions."
            )

    def labels(self) -> list[str]:
        if self.texts is None:
            raise DataError(f"{self.file} has several columns. Labels need an id and one column.")
        return self.texts

    def numbers(self, columns: Sequence[str]) -> Floats:
        """Return rows x these columns. A row that is empty throughout is NaN."""
        if self.ids is None and len(columns) != len(self.columns):
            raise DataError(f"{self.file} has {len(self.columns)} columns, not {len(columns)}.")
        places = self._places(columns)
        values = self.cells.take(places, axis=1)
        wrong = ~np.isfinite(values) & ~np.isnan(values).all(axis=1, keepdims=True)
        if wrong.any():
            row, at = divmod(int(wrong.argmax()), len(places))
            raise self._fault(row, self.columns[places[at]])
        for at in np.flatnonzero(self.erased[places])[:1]:
            raise DataError(
                f"{self.file}, column {columns[at]}: it varies only past the seventh digit, which "
                "would be lost. Subtract a constant from it."
            )
        return values

    def _places(self, columns: Sequence[str]) -> list[int]:
        places = {loosely(name): at for at, name in enumerate(self.columns)}
        places |= {name: at for at, name in enumerate(self.columns)}
        found = [places.get(name, places.get(loosely(name), -1)) for name in columns]
        if missing := [name for name, at in zip(columns, found, strict=True) if at < 0]:
            raise DataError(f"{self.file} lacks the columns {listing(missing)}. Add them.")
        return found

    def _fault(self, row: int, column: str) -> DataError:
        where = f"{self.file}, row {self.rows[row]}"
        if self.ids is None:
            return DataError(f"{where}, column {column}: it is no finite number. Correct it.")
        with Reader.open() as reader:  # The text of cells is too big to keep.
            table = reader.table(self.file, "id")
            cell = table.texts([table.names.index(column)])[0][self.rows[row] - 1]
        return DataError(f"{where}, id {self.ids[row]}, column {column}: {why_no_number(cell)}")


def checked_ids(file: TextFile, cells: Iterable[str], rows: Ints) -> list[str]:
    """Return the ids in some rows of a table, each of which must have its own."""
    if not (ids := normal(cells)):
        raise DataError(f"{file} has no rows under its header. Add some.")
    if "" in ids:
        raise fault_at(file, rows[ids.index("")], "the id is empty. Fill it in.")
    if len(set(ids)) < len(ids):
        seen: dict[str, int] = {}
        for name, row in zip(ids, rows, strict=True):
            if (first := seen.setdefault(name, row)) != row:
                raise fault_at(
                    file, row, f"it repeats the id {shown(name)} of row {first}. Keep one."
                )
    return ids


def require_distinct(file: TextFile, what: str, names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{file} repeats the {what} {listing(twice, most=3)}. Keep one of each.")


def loosely(column: str) -> str:
    """Return a column's name, whatever its case and spacing."""
    return " ".join(column.lower().split())


def _named_columns(table: Table) -> list[int]:
    lower = [name.lower() for name in table.names]
    kept = [at for at, n in enumerate(lower) if n != "id" and not _INDEX_COLUMN.fullmatch(n)]
    require_distinct(table.file, "column", [table.names[at] for at in kept])
    if not kept:
        raise DataError(f"{table.file} has ids and nothing else. Add features, or remove it.")
    return kept


def _require_only_features(file: TextFile, columns: Sequence[str]) -> None:
    if misplaced := {"label", "group", "session", "split"} & set(map(str.lower, columns)):
        raise DataError(f"{file} has '{min(misplaced)}' among its features. Move it to labels.csv.")


def _rounded(exact: Floats) -> tuple[Floats, Bools]:
    """Return cells as float32, and which columns lose their variation by it."""
    cells = np.empty(exact.shape, dtype=np.float32)
    # A column's first value is taken from the rest, which keeps its sum of squares exact.
    origin, sums = np.full(exact.shape[1], np.nan), np.zeros((4, exact.shape[1]))
    step = max(_CELLS_AT_ONCE // exact.shape[1], 1)
    for start in range(0, len(exact), step):
        block = np.array(exact[start : start + step], dtype=np.float64)
        block[np.abs(block) >= _LARGEST] = np.inf
        cells[start : start + step] = block
        if not (is_number := np.isfinite(block)).all():
            block[~is_number] = np.nan
        firsts = block[is_number.argmax(axis=0), np.arange(len(origin))]
        origin = np.where(np.isnan(origin), firsts, origin)
        gaps, errors = block - origin, np.abs(block - cells[start : start + step])
        sums += [part.sum(axis=0, where=is_number) for part in (is_number, gaps, gaps**2, errors)]
    mean, square, error = sums[1:] / np.maximum(sums[0], 1)
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    return cells, (sums[0] >= 30) & (spread > 1e-12 * np.abs(origin)) & (error > 0.05 * spread)


def _parsed(texts: Any) -> Floats:
    """Return an array of text as numbers. Python alone would read `1_2` as 12."""
    try:
        return np.where(np.char.find(texts, "_") < 0, texts.astype(np.float64), np.inf)
    except ValueError:
        return np.full(texts.shape, np.inf)


def _read_array(file: Path) -> Any:
    try:
        # Mapped, so that its size is known before any of it is read.
        array: Any = np.lib.format.open_memmap(file, mode="r")
        array = array.reshape(len(array), -1)
    except (OSError, ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise DataError(f"Cannot read {file} as an array of rows ({error}).") from None
    if array.dtype.kind not in "biufU" or not array.size:
        raise DataError(f"{file} holds neither real numbers nor text. Save rows x columns of them.")
    require_size(file, *array.shape)
    return array
