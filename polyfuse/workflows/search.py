"""Finds the best set of pairs and the best combiner, and stores them as a model."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from polyfuse.core.decision import Winners
from polyfuse.core.errors import UsageError, listing
from polyfuse.core.findings import Row, with_interval
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.recipe import Recipe
from polyfuse.core.search.arena import Arena, Entrant
from polyfuse.core.search.choice import choose, predict, rates, without_each_fold
from polyfuse.core.search.strategy import Ledger, count_sets
from polyfuse.core.selection import can_learn_classes, combiners_to_try
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.loading import AnyPath
from polyfuse.storage.names import require_valid_name
from polyfuse.storage.queries import Result
from polyfuse.workflows.alternatives import every_pair
from polyfuse.workflows.costs import Costs
from polyfuse.workflows.drafts import Draft, Trained
from polyfuse.workflows.heats import run_heats
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import Panel, build_panel
from polyfuse.workflows.plans import Plan, as_list
from polyfuse.workflows.setup import Setup
from polyfuse.workflows.strangers import methods_to_try
from polyfuse.workflows.workers import alone

log = logging.getLogger(__name__)

_MOST_CANDIDATES = 1000
# Sliding segments that start less than this share of their length apart are the same evidence.
_LEAST_STEP = 0.05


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


def search(
    data: AnyPath,
    *,
    name: str,
    recipe: AnyPath | None = None,
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiners: Sequence[str] | None = None,
    max_members: int | None = None,
    budget: float | None = None,
    tune: AnyPath | None = None,
    background: AnyPath | None = None,
    reliability: float | None = None,
    max_reject: float | None = None,
    false_accept: float | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> Searched:
    """Train each candidate pair once, search among sets of them, and store the winner as `name`.

    The candidates are `pairs`, or else the recipe's pairs and its study's grid. `combiners` may
    hold `auto` (the default: those that suit the data) or `all`. `budget` is in seconds, and starts
    once the members are trained. The other options are those of `train`.
    """
    require_valid_name(name)
    _require_valid_limits(max_members, budget)
    setup = Setup(
        data,
        recipe=recipe,
        pairs=pairs,
        add_pairs=add_pairs,
        tune=tune,
        background=background,
        channel=channel,
        encoder=encoder,
        seed=seed,
        store=store,
        jobs=jobs,
        fresh=fresh,
        false_accept=valid_rate(false_accept),
    )
    goal, asked = Goal.of(setup.recipe.rejection_cost, reliability, max_reject), as_list(combiners)
    corpus = setup.load(_plan(setup, bool(pairs), asked))
    methods_to_try(setup.recipe.normalisation, len(corpus.train.classes))

    lab = setup.lab(_plan(setup, bool(pairs), asked))
    panel = build_panel(lab, corpus)
    if panel.same_sessions and lab.plan.hears_voices:
        log.warning("With one session of each speaker, nearly any set looks good. Give --tune.")
    contest = _Contest.run(lab, panel, "all" in asked, max_members, budget)
    goals = {"reliability": reliability, "max_reject": max_reject}
    limits = {"max_members": max_members, "budget": budget}
    command = setup.command("search", name=name, combiner=asked, **limits, **goals)
    return contest.save(goal, name, setup.recipe_name, command)


def _require_valid_limits(max_members: int | None, budget: float | None) -> None:
    if max_members is not None and max_members < 1:
        raise UsageError("--max-members must be at least 1.")
    if budget is not None and not budget > 0:
        raise UsageError("--budget must be a positive number of seconds.")


def _plan(setup: Setup, own_pairs: bool, combiners: list[str]) -> Plan:
    recipe, study = setup.recipe, setup.recipe.study
    grid = [] if own_pairs else [f"{c}:{f}" for c in study.classifiers for f in study.features]
    pairs = every_pair(structs.replace(recipe, pairs=(*grid, *recipe.pairs)))
    if len(pairs) > _MOST_CANDIDATES:
        raise UsageError(f"A search takes {_MOST_CANDIDATES:,} pairs at most, not {len(pairs):,}.")
    named = ["auto" if each == "all" else each for each in combiners or ["auto"]]
    return Plan.resolve(setup.registry, recipe, pairs, named)


@dataclass(frozen=True)
class _Contest:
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
    ) -> "_Contest":
        """Search once on all the tuning data, and once without each outer fold of it."""
        whole, most = _arena(lab.plan, panel, every), len(panel.members)
        most, stride = min(max_members or most, most), _stride(lab.plan.recipe)
        arenas = [part.thinned(stride) for part in (whole, *without_each_fold(whole))]
        heats = run_heats(arenas, most, budget, lab.cache, lab.workers)
        winner, *others = (choose(a, heat.tried) for a, heat in zip(arenas, heats, strict=True))
        outcome = _prediction(panel, winner, alone(predict, whole, others))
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
        figures = zip(self.tried, found[:, 0].percentages(), 100 * found.value[:, 1], strict=True)
        listed = sorted((costs.of(e.members), loss, e, error) for e, error, loss in figures)
        rows, least = [], math.inf
        for cost, loss, entrant, error in listed:
            row = {
                "correspondency": correspondency_name(pairs[at] for at in entrant.members),
                "combiner": self.arena.combiners[entrant.combiner].name,
                "members": len(entrant.members),
                "cost": cost,
                "loss": float(loss),
                "efficient": bool(loss < least),
                "chosen": entrant == self.winner,
            }
            rows.append(row | with_interval("error", error))
            least = min(least, loss)
        return rows


def _arena(plan: Plan, panel: Panel, every: bool) -> Arena:
    data, parts = panel.tuning, list(plan.combiners)
    suited, unsuited = combiners_to_try(plan.chooser, data) if plan.chooser else ([], [])
    parts += suited + unsuited * every
    tied = [part for part in parts if part.new().depends_on_classes()]
    if (hopeless := tied if every or not plan.chooser else unsuited) and not can_learn_classes(
        data
    ):
        fate = "so they will do badly" if hopeless is tied else "so only --combiner all tries them"
        names = listing(part.name for part in hopeless)
        log.info("Each class has too few sessions to learn from for %s, %s.", names, fate)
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


def _stride(recipe: Recipe) -> int:
    return max(round(recipe.segments.frames * _LEAST_STEP), 1) if recipe.segments else 1


def _costs(panel: Panel) -> Costs:
    samples, units = panel.tuned_on.samples, panel.units
    speech = replace(samples[units.samples[0]], start=float(units.starts[0]))
    return Costs.measure(panel.members, samples if panel.tuned_on.is_table else [speech])
