"""Searches among a panel's members, and makes a model of the winner."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from polyfuse.core.decision import Winners
from polyfuse.core.errors import listing
from polyfuse.core.findings import Row, with_interval
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.opinions import TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.search.arena import ERRORS, LOSS, Arena, Entrant
from polyfuse.core.search.choice import choose, predict, rates, without_each_fold
from polyfuse.core.search.strategy import Ledger, count_sets
from polyfuse.core.selection import can_learn_classes, combiners_to_try
from polyfuse.core.thresholds import Goal
from polyfuse.storage.queries import Result
from polyfuse.workflows.costs import Costs
from polyfuse.workflows.drafts import Draft, Trained
from polyfuse.workflows.heats import run_heats
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import Panel, build_panel
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.workers import alone

log = logging.getLogger(__name__)

# Long sliding segments are nearly all right or all wrong for a speaker, whatever the members, so
# sets are told apart on segments that are this many times shorter. Measured on tuning data.
_SHORTER = 5
# Of segments that overlap, this many are kept in the length of one.
_OVERLAPPING = 4


@dataclass(frozen=True)
class Tried:
    """A row of the `candidates` view. `cost` is in milliseconds, and the rest in percent."""

    correspondency: str
    combiner: str
    members: int
    error: float
    error_low: float
    error_high: float
    loss: float
    cost: float
    efficient: bool
    chosen: bool
    pairs: list[str]


@dataclass(frozen=True)
class Searched:
    """The stored winner, the error to expect of it, and all that was tried, cheapest first."""

    model: Trained
    pairs: list[str]
    combiner: str
    #: The whole search, measured on tuning samples that took no part in its choice.
    predicted: Result
    tried: list[Tried]
    #: How many different sets were scored, in any fold, and how many there are.
    sets_scored: int
    sets: int
    #: False if the budget ran out.
    finished: bool


@dataclass(frozen=True)
class Contest:
    """A finished search."""

    lab: Lab
    panel: Panel
    arena: Arena
    tried: Ledger
    winner: Entrant
    prediction: Outcome
    sets_scored: int
    sets: int
    finished: bool

    @classmethod
    def run(
        cls, lab: Lab, panel: Panel, every: bool, max_members: int | None, budget: float | None
    ) -> "Contest":
        """Search once on all the tuning data, and once without each outer fold of it."""
        (data, stride), most = _evidence(lab, panel), len(panel.members)
        whole, most = _arena(lab.plan, data, every), min(max_members or most, most)
        arenas = [part.thinned(stride) for part in (whole, *without_each_fold(whole))]
        heats = run_heats(arenas, most, budget, lab.cache, lab.workers)
        winner, *others = (choose(a, heat.tried) for a, heat in zip(arenas, heats, strict=True))
        outcome = _prediction(panel, winner, alone(predict, whole, others, panel.tuning))
        scored = len({entrant.members for heat in heats for entrant in heat.tried})
        sets, finished = count_sets(len(panel.members), most), all(h.finished for h in heats)
        return cls(lab, panel, arenas[0], heats[0].tried, winner, outcome, scored, sets, finished)

    def save(self, goal: Goal, name: str, recipe: str, command: str) -> Searched:
        plan, rows = self._winning_plan(), self._trade_off()
        draft = Draft.of(self.lab.narrowed(plan), self.panel.select(self.winner.members), goal)
        flattered = replace(draft.outcomes[0], title="The winner, on the samples that chose it")
        draft = replace(draft, outcomes=[flattered, self.prediction])
        trained = draft.save(name, "search", recipe, command, rows)
        return Searched(
            trained,
            list(plan.recipe.pairs),
            plan.recipe.combiner,
            trained.results[-1],
            [Tried(**row) for row in rows],
            self.sets_scored,
            self.sets,
            self.finished,
        )

    def _winning_plan(self) -> Plan:
        plan, combiner = self.lab.plan, self.arena.combiners[self.winner.combiner]
        pairs = tuple(plan.pairs[at] for at in self.winner.members)
        names = tuple(pair.name for pair in pairs)
        recipe = structs.replace(plan.recipe, pairs=names, combiner=combiner.name)
        return replace(plan, recipe=recipe, pairs=pairs, combiners=(combiner,), chooser=None)

    def _trade_off(self) -> list[Row]:
        """List what was tried, cheapest first, and mark each that beats everything cheaper."""
        costs, pairs = alone(_costs, self.panel), self.lab.plan.pairs
        found = rates(self.arena, self.tried)
        figures = zip(self.tried, found[:, ERRORS].percentages(), found.value[:, LOSS], strict=True)
        listed = [(costs.of(e.members), error, e, 100 * loss) for e, error, loss in figures]
        rows, least = [], math.inf
        for cost, error, entrant, loss in sorted(listed, key=lambda x: (x[0], x[1][0], x[2])):
            row = {
                "correspondency": correspondency_name(pairs[at] for at in entrant.members),
                "pairs": [pairs[at].name for at in entrant.members],
                "combiner": self.arena.combiners[entrant.combiner].name,
                "members": len(entrant.members),
                "cost": cost,
                "loss": float(loss),
                "efficient": bool(error[0] < least),
                "chosen": entrant == self.winner,
            }
            rows.append(row | with_interval("error", error))
            least = min(least, error[0])
        return rows


def _arena(plan: Plan, data: TuningData, every: bool) -> Arena:
    parts = list(plan.combiners)
    suited, unsuited = combiners_to_try(plan.chooser, data) if plan.chooser else ([], [])
    parts += suited + unsuited * every
    tied = [part.name for part in (*parts, *unsuited) if part.new().depends_on_classes()]
    if tied and not can_learn_classes(data):
        more = " --combiner all tries them all the same." if unsuited and not every else ""
        log.info("Each class has too few sessions for %s.%s", listing(dict.fromkeys(tied)), more)
    distinct = {part.name: part for part in parts}.values()
    simplest_first = sorted(distinct, key=lambda part: part.component.rank())
    return Arena(data, data.truth if plan.hears_voices else data.groups, simplest_first)


def _prediction(panel: Panel, winner: Entrant, winners: Winners) -> Outcome:
    listed, pairs = panel.folds != NO_FOLD, [panel.members[at].pair for at in winner.members]
    return Outcome(
        "search",
        "fusion",
        correspondency_name(pairs),
        Winners(winners.best[listed], winners.top[listed]),
        panel.tuning.truth[listed],
        threshold=0,
        candidates=np.zeros(0),
        title="Predicted, on samples that took no part in the choice",
        members=tuple(pair.name for pair in pairs),
    )


def _evidence(lab: Lab, panel: Panel) -> tuple[TuningData, int]:
    """Return the opinions to choose by, and how many consecutive ones are much the same."""
    recipe = lab.plan.recipe
    if recipe.segments is None:
        return panel.tuning, 1
    frames = max(recipe.segments.frames // _SHORTER, 1)
    log.info("Sets are compared on segments of %d frames, where they differ more.", frames)
    recipe = structs.replace(recipe, segments=structs.replace(recipe.segments, frames=frames))
    shorter = build_panel(lab.narrowed(replace(lab.plan, recipe=recipe)), panel.corpus)
    return shorter.tuning, max(frames // _OVERLAPPING, 1)


def _costs(panel: Panel) -> Costs:
    samples, units = panel.tuned_on.samples, panel.units
    speech = replace(samples[units.samples[0]], start=float(units.starts[0]))
    return Costs.measure(panel.members, samples if panel.tuned_on.is_table else [speech])
