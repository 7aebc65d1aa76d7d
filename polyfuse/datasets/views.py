"""One table of a folder: a row for each id, and numbers or a label in its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.tables import read_grid

# What pandas and R write for a row's number, which would give away sorted classes.
_INDEX_COLUMN = re.compile(r"|unnamed: \d+|__index_level_\d+__", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class View:
    """`cells` is rows x columns. `ids` is None for an .npy file, whose rows go by position."""

    file: Path
    ids: list[str] | None
    columns: tuple[str, ...]
    cells: Any

    @classmethod
    def read(cls, file: Path) -> "View":
        if file.suffix.lower() == ".npy":
            cells = _read_array(file)
            return cls(file, None, tuple(map(str, range(cells.shape[1]))), cells)
        names, cells = read_grid(file, "id")
        lower = [name.lower() for name in names]
        kept = [at for at, n in enumerate(lower) if n != "id" and not _INDEX_COLUMN.fullmatch(n)]
        ids = [str(cell or "").strip() for cell in cells[:, lower.index("id")]]
        view = cls(file, ids, tuple(names[at] for at in kept), cells[:, kept])
        require_distinct(file, "id", ids)
        require_distinct(file, "column", view.columns)
        if not kept or (len(kept) > 1 and "label" in lower):
            raise DataError(f"{file} must have an id and features, and no 'label' among them.")
        return view

    def is_text(self) -> bool:
        """Say whether this is one column of labels that are not numbers."""
        first = next((label for label in self.labels() if label), "") if self.is_narrow else ""
        return bool(first) and _number(first) is None

    @property
    def is_narrow(self) -> bool:
        return len(self.columns) == 1

    def labels(self) -> list[str]:
        if not self.is_narrow:
            raise DataError(f"{self.file} has several columns. Labels need an id and one column.")
        return ["" if cell is None else str(cell).strip() for cell in self.cells[:, 0].tolist()]

    def numbers(self, columns: Sequence[str]) -> Floats:
        """Return rows x these columns. A row that is empty throughout is NaN."""
        if (missing := set(columns) - set(self.columns)) or (
            self.ids is None and columns != self.columns
        ):
            lacks = (
                f"lacks the columns {listing(sorted(missing))}" if missing else "has more columns"
            )
            raise DataError(f"{self.file} {lacks}. Give it those that the model was trained on.")
        places = {name: place for place, name in enumerate(self.columns)}
        values: Floats = self._numbers[:, [places[name] for name in columns]]
        bad = ~np.isfinite(values) & ~np.isnan(values).all(axis=1, keepdims=True)
        for row, column in np.argwhere(bad)[:1]:
            raise self._fault(row, places[columns[column]], "is empty or not finite. Fill it in")
        return values

    @cached_property
    def _numbers(self) -> Floats:
        with np.errstate(over="ignore"):
            try:
                return np.asarray(self.cells.astype(np.float32))
            except (ValueError, TypeError):
                return self._cell_by_cell()

    def _cell_by_cell(self) -> Floats:
        """Allow for decimal commas and blanks, and name the cell that is no number."""
        texts = [str(cell or "nan").strip() or "nan" for cell in self.cells.flat]
        commas = [at for at, text in enumerate(texts) if "," in text]
        if commas and all(_THOUSANDS.fullmatch(texts[at]) for at in commas):
            raise self._fault(
                *divmod(commas[0], len(self.columns)),
                "may be thousands or decimals. Use a decimal point",
            )
        numbers = [_number(text) for text in texts]
        if None in numbers:
            raise self._fault(
                *divmod(numbers.index(None), len(self.columns)), "is not a number. Correct it"
            )
        return np.array(numbers, dtype=np.float32).reshape(self.cells.shape)

    def _fault(self, row: int, column: int, cause: str) -> DataError:
        where = f"row {row + 1}" if self.ids is None else f"id {self.ids[row]}"
        cell = "" if self.cells[row, column] is None else self.cells[row, column]
        return DataError(f"{self.file}, {where}, column {self.columns[column]}: '{cell}' {cause}.")


def require_distinct(file: Path, what: str, names: Sequence[str]) -> None:
    if "" in names:
        raise DataError(f"{file}, data row {names.index('') + 1}: the {what} is empty. Fill it in.")
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"{file} repeats the {what} {listing(twice, most=3)}. Keep one of each.")


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return np.nan if text.lower() in ("na", "n/a", "null") else None


def _read_array(file: Path) -> Any:
    try:
        array = np.load(file, allow_pickle=False)
        return array.reshape(len(array), -1)
    except (OSError, ValueError, TypeError, EOFError, AttributeError) as error:
        raise DataError(f"Cannot read {file} as an array of rows ({error}).") from None
