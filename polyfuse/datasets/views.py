"""One table of a folder: a row for each id, and numbers or a label in its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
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
        if not kept:
            raise DataError(f"{file} has ids and nothing else. Add features, or remove it.")
        if len(kept) > 1 and (misplaced := {"label", "group", "session", "split"} & set(lower)):
            raise DataError(
                f"{file} has '{min(misplaced)}' among its features. Move it to labels.csv."
            )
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
        places = self._places(columns)
        try:
            exact = self.cells[:, places].astype(np.float64)
        except (ValueError, TypeError):
            exact = self._cell_by_cell(places)
        filled = ~np.isnan(exact).all(axis=1)
        for row, at in np.argwhere(~(np.abs(exact) < 1e30) & filled[:, None])[:1]:
            raise self._fault(row, places[at], "is empty or not finite. Fill it in")
        values: Floats = exact.astype(np.float32)
        self._require_precision(exact[filled], values[filled], columns)
        return values

    def _places(self, columns: Sequence[str]) -> list[int]:
        if self.ids is None and len(columns) != len(self.columns):
            raise DataError(f"{self.file} has {len(self.columns)} columns, not {len(columns)}.")
        places = {name.lower(): at for at, name in enumerate(self.columns)}
        places |= {name: at for at, name in enumerate(self.columns)}
        if missing := [
            name for name in columns if name not in places and name.lower() not in places
        ]:
            raise DataError(f"{self.file} lacks the columns {listing(missing)}. Add them.")
        return [places[name if name in places else name.lower()] for name in columns]

    def _require_precision(self, exact: Floats, rounded: Floats, columns: Sequence[str]) -> None:
        """Refuse a column, such as a timestamp, whose variation float32 would erase."""
        if len(exact) < 30:
            return
        spread, error = exact.std(axis=0), np.abs(exact - rounded).mean(axis=0)
        varies = spread > 1e-12 * np.abs(exact[0])
        for at in np.flatnonzero(varies & (error > 0.05 * spread))[:1]:
            raise DataError(
                f"{self.file}, column {columns[at]}: it varies only past the seventh digit, which "
                "would be lost. Subtract a constant from it."
            )

    def _cell_by_cell(self, places: list[int]) -> Floats:
        """Allow for decimal commas and blanks, and name the cell that is no number."""
        texts = [
            "nan" if c is None else str(c).strip() or "nan" for c in self.cells[:, places].flat
        ]
        commas = [at for at, text in enumerate(texts) if "," in text]
        numbers = [_number(text) for text in texts]
        if commas and all(_THOUSANDS.fullmatch(texts[at]) for at in commas):
            at, cause = commas[0], "may be thousands or decimals. Use a decimal point"
        elif None in numbers:
            at, cause = numbers.index(None), "is not a number. Correct it"
        else:
            return np.reshape(np.array(numbers), (-1, len(places)))
        raise self._fault(at // len(places), places[at % len(places)], cause)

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
