"""Lays out what a search tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polyfuse.report.html.charts import Axis, Plane
from polyfuse.report.html.names import pairs_in


@dataclass(frozen=True)
class Scatter:
    """One figure of the candidates against their cost, as SVG paths."""

    plane: Plane
    tried: str
    efficient: str
    front: str
    chosen: str


class Search:
    def __init__(self, candidates: Sequence[Any]) -> None:
        self.tried = sorted(candidates, key=lambda row: row.cost)
        #: The efficient candidates and the chosen one, each with its pairs.
        self.notable = {
            r: pairs_in(r.correspondency) for r in self.tried if r.efficient or r.chosen
        }
        self.systems = [name for r, pairs in self.notable.items() for name in (r.combiner, *pairs)]

    def scatter(self, figure: str) -> Scatter:
        def places(rows: Sequence[Any]) -> tuple[list[float], list[float]]:
            return [row.cost for row in rows], [getattr(row, figure) for row in rows]

        costs, values = places(self.tried)
        efficient = places([row for row in self.notable if row.efficient])
        chosen = places([row for row in self.notable if row.chosen])
        # The worst tenth would squeeze the contest into a sliver.
        shown = [*sorted(values)[: len(values) * 9 // 10], *efficient[1], *chosen[1]]
        plane = Plane(Axis.spanning([0, *costs]), Axis.spanning(shown))
        tried = plane.dots(costs, values)
        front = plane.line(*efficient)
        return Scatter(plane, tried, plane.dots(*efficient), front, plane.dots(*chosen))
