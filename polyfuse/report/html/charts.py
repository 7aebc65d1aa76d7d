"""Places figures on axes and in grids. Places are percentages, so charts fit any width."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_MOST_COLUMNS = 12
_MOST_ROWS = 24


@dataclass(frozen=True)
class Axis:
    """Labelled ticks in rising order, from one end to the other."""

    ticks: Mapping[float, str]

    @classmethod
    def spanning(cls, values: Iterable[float | None]) -> "Axis":
        """Cover some values in at most six round steps."""
        known = [value for value in values if value is not None]
        low, high = min(known), max(known)
        if low == high:
            low, high = (low - 1, high) if low > 1 else (low, high + 1)
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 5))
        step = steps[np.argmax(steps >= (high - low) / 5)]
        counts = np.arange(np.floor(low / step), np.ceil(high / step) + 1)
        return cls({tick: f"{tick:g}" for tick in (counts * step).tolist()})

    def at(self, values: Any) -> Any:
        low, high = min(self.ticks), max(self.ticks)
        return np.round(100 * (np.asarray(values) - low) / (high - low), 1)


@dataclass(frozen=True)
class Plane:
    """Two axes, on which lines and dots become SVG paths in a square of 100."""

    x: Axis
    y: Axis

    def line(self, xs: Any, ys: Any) -> str:
        return "M" + " ".join(self._points(xs, ys))

    def dots(self, xs: Any, ys: Any) -> str:
        return "".join(f"M{point}h0" for point in self._points(xs, ys))

    def _points(self, xs: Any, ys: Any) -> Iterable[str]:
        places = zip(self.x.at(xs).tolist(), (100 - self.y.at(ys)).tolist(), strict=True)
        return dict.fromkeys(f"{x:g},{y:g}" for x, y in places)


@dataclass(frozen=True)
class Grid:
    """One figure of some stored rows, by two names."""

    rows: list[str]
    columns: list[str]
    cells: Mapping[tuple[str, str], Any]
    figure: str

    @classmethod
    def of(cls, cells: Mapping[tuple[str, str], Any], figure: str) -> "Grid":
        """Take cells from best to worst. Keep the best rows and columns, in the run's order."""
        columns = list(dict.fromkeys(column for _, column in cells))[:_MOST_COLUMNS]
        rows = list(dict.fromkeys(row for row, column in cells if column in columns))[:_MOST_ROWS]
        down, across = zip(*sorted(cells, key=lambda names: cells[names].result), strict=True)
        return cls(sorted(rows, key=down.index), sorted(columns, key=across.index), cells, figure)

    @property
    def left_out(self) -> int:
        return sum(row not in self.rows or column not in self.columns for row, column in self.cells)

    @property
    def span(self) -> tuple[float, float]:
        """The worst figure and the best."""
        values = [getattr(cell, self.figure) for cell in self.cells.values()]
        return values[-1], values[0]
