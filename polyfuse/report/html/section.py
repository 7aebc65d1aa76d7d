"""Gathers what the report says of one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from polyfuse.report.det import TICKS, densified, deviates
from polyfuse.report.html.charts import Axis, Grid, Plane
from polyfuse.report.html.mistakes import Mistakes, Tradeoff, named_strangers
from polyfuse.report.html.names import Names
from polyfuse.report.html.search import Search
from polyfuse.report.html.standings import Standings


@dataclass(frozen=True)
class Line:
    """A result's curve and its dot, as SVG paths."""

    result: Any
    path: str
    dot: str


@dataclass(frozen=True)
class Chart:
    plane: Plane
    lines: list[Line]


class Section:
    """Reads all that the templates need from a `RunReader`, which is not kept."""

    def __init__(self, run: Any) -> None:
        self.about = run.about
        self.settings = run.settings
        self.packages = run.packages
        self.datasets = run.datasets
        self.training = run.training
        self.search = Search(run.candidates) if run.candidates else None
        searched = self.search.systems if self.search else []
        self.names = Names([*(row.system for row in run.results), *searched])
        # Forgetting a speaker can leave a run with nothing but its strangers.
        is_measured = any(row.split != "strangers" for row in run.results)
        self.standings = standings = Standings(run.results) if is_measured else None
        self.det = standings and standings.verified and _det_chart(run, standings.charted_verifiers)
        self.decided = standings and standings.figure == "accuracy" and Decided(run, standings)

    def member_grid(self, members: Sequence[Any]) -> Grid:
        """Lay out classifiers against features, with the fewer across."""
        cells = {(c, f): row for row in members for c, f in [self.names.parts[row.system]]}
        if len({c for c, _ in cells}) <= len({f for _, f in cells}):
            cells = {(f, c): row for (c, f), row in cells.items()}
        return Grid.of(cells, "accuracy")

    def fusion_grid(self, fusions: Sequence[Any]) -> Grid:
        return Grid.of({(row.system, row.title): row for row in fusions}, "accuracy")

    def normalisation_grid(self, verifiers: Sequence[Any]) -> Grid:
        return Grid.of({(r.title or r.system, r.normalisation): r for r in verifiers}, "eer")


class Decided:
    """What is known of systems that name classes, beyond their rates."""

    def __init__(self, run: Any, standings: Standings) -> None:
        best = standings.best
        decisions = cache(run.decisions)
        voters = standings.team if standings.fusions else standings.members
        self.voters = len(voters)
        right = run.right_answers([member.result for member in voters])
        self.mistakes = Mistakes(decisions(best.result), right)
        self.tradeoffs = {row: Tradeoff.of(decisions(row.result)) for row in standings.charted}
        self.rejection = _rejection_chart(self.tradeoffs)
        self.contributions = sorted(run.contributions(best.result), key=lambda r: -r.contribution)
        self.agreements = {(row.member, row.other): row for row in run.agreements(best.split)}
        #: The best system's verdict against each other system.
        self.verdicts = {(r.rival, r.rival_correspondency): r for r in run.differences(best.result)}
        strangers = standings.strangers
        self.strangers = named_strangers(decisions(strangers.result)) if strangers else []


def _rejection_chart(tradeoffs: dict[Any, Tradeoff]) -> Chart:
    # Further right, the curves rest on ever fewer samples.
    rejected = Axis.spanning([0, 50, next(iter(tradeoffs)).rejection])
    highest = (each.error[each.rejected <= 50].max() for each in tradeoffs.values())
    plane = Plane(rejected, Axis.spanning([0, *highest]))
    lines = []
    for row, curve in tradeoffs.items():
        names_some = row.reliability is not None
        dot = plane.dots([row.rejection], [100 - row.reliability]) if names_some else ""
        lines.append(Line(row, plane.line(curve.rejected, curve.error), dot))
    return Chart(plane, lines)


def _det_chart(run: Any, results: Sequence[Any]) -> Chart:
    ticks = [tick for tick in TICKS if tick != 0.2]  # On a phone, its label would touch the next.
    axis = Axis({float(deviates(tick / 100)): f"{tick:g}" for tick in ticks})
    plane = Plane(axis, axis)
    lines = []
    for row in results:
        curve = deviates(densified(run.curve(row.result)))
        equal = deviates([row.eer / 100])
        lines.append(Line(row, plane.line(*curve), plane.dots(equal, equal)))
    return Chart(plane, lines)
