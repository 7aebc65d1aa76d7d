"""Searches among tuned members, and makes a model of the winner."""

import logging
import math
from dataclasses import asdict, dataclass, replace

import numpy as np
from msgspec import structs

from polyfuse.core.components import Combiner
from polyfuse.core.decision import Winners
from polyfuse.core.errors import UsageError, listing
from polyfuse.core.findings import Row, with_interval
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.opinions import TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import Part, correspondency_name
from polyfuse.core.selection import can_learn_classes, combiners_to_try
from polyfuse.core.thresholds import Goal
from polyfuse.parallel import alone
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.queries import Result
from polyfuse.training.building import build_model
from polyfuse.training.held_out import TunedMembers, tune_members
from polyfuse.training.plan import Combiners, Plan
from polyfuse.training.saving import Trained, save_trained
from polyfuse.training.search.choice import choose, predict, rates, without_each_fold
from polyfuse.training.search.resuming import run_searches
from polyfuse.training.search.strategy import Measurements, count_sets
from polyfuse.training.search.systems import ERRORS, LOSS, SearchData, System
from polyfuse.training.search.timings import Timings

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
class Limits:
    #: The most members in a set, and the seconds to spend.
    members: int | None
    seconds: float | None
    #: Whether to try even the combiners that do not suit the data.
    every_combiner: bool

    def __post_init__(self) -> None:
        if self.members is not None and self.members < 1:
            raise UsageError("--max-members must be at least 1.")
        if self.seconds is not None and not self.seconds > 0:
            raise UsageError("--budget must be a positive number of seconds.")


@dataclass(frozen=True)
class FinishedSearch:
    """What was tried on all the tuning data, and what to expect of the winner."""

    data: SearchData
    tried: Measurements
    winner: System
    prediction: Outcome
    sets_scored: int
    sets: int
    finished: bool


def find_winner(work: Workspace, plan: Plan, tuned: TunedMembers, limits: Limits) -> FinishedSearch:
    """Search once on all the tuning data, and once without each outer fold of it."""
    evidence, stride = _evidence(work, plan, tuned)
    sources = evidence.truth if work.kind.are_voices else evidence.groups
    whole = SearchData(evidence, sources, _combiners(plan, evidence, limits.every_combiner))
    most = min(limits.members or len(tuned.members), len(tuned.members))
    searches = [part.thinned(stride) for part in (whole, *without_each_fold(whole))]
    done = run_searches(searches, most, limits.seconds, work.cache, work.workers)
    winner, *others = (choose(data, each.tried) for data, each in zip(searches, done, strict=True))
    return FinishedSearch(
        data=searches[0],
        tried=done[0].tried,
        winner=winner,
        prediction=_prediction(tuned, winner, alone(predict, whole, others, tuned.tuning)),
        sets_scored=len({system.members for each in done for system in each.tried}),
        sets=count_sets(len(tuned.members), most),
        finished=all(each.finished for each in done),
    )


def save_winner(
    work: Workspace,
    plan: Plan,
    tuned: TunedMembers,
    found: FinishedSearch,
    goal: Goal,
    name: str,
    command: str,
) -> Searched:
    rows = _trade_off(alone(_timings, work, tuned), tuned, found)
    tuned = tuned.select(found.winner.members)
    combiner = found.data.combiners[found.winner.combiner]
    pairs = {member.pair.name: member.pair for member in tuned.members}
    plan = replace(plan, by_text=pairs, combiners=Combiners((combiner,)))
    plan = plan.with_recipe(pairs=tuple(pairs), combiner=combiner.name)
    model, outcome = build_model(work, plan, tuned, goal)
    flattered = replace(outcome, title="The winner, on the samples that chose it")
    splits = tuned.splits([*tuned.outcomes, flattered, found.prediction])
    run = plan.run(
        "search", model.classes, splits, command=command, tuning=tuned.method, **asdict(goal)
    )
    trained = save_trained(work.cache, name, model, replace(run, candidates=rows))
    return Searched(
        model=trained,
        pairs=list(pairs),
        combiner=combiner.name,
        predicted=trained.results[-1],
        tried=[Tried(**row) for row in rows],
        sets_scored=found.sets_scored,
        sets=found.sets,
        finished=found.finished,
    )


def _trade_off(timings: Timings, tuned: TunedMembers, found: FinishedSearch) -> list[Row]:
    """List what was tried, cheapest first, and mark each that beats everything cheaper."""
    measured = rates(found.data, found.tried)
    figures = zip(
        found.tried, measured[:, ERRORS].percentages(), measured.value[:, LOSS], strict=True
    )
    listed = [(timings.of(each.members), error, each, 100 * loss) for each, error, loss in figures]
    rows = []
    least = math.inf
    for cost, error, system, loss in sorted(listed, key=lambda x: (x[0], x[1][0], x[2])):
        pairs = [tuned.members[at].pair for at in system.members]
        row = {
            "correspondency": correspondency_name(pairs),
            "pairs": [pair.name for pair in pairs],
            "combiner": found.data.combiners[system.combiner].name,
            "members": len(pairs),
            "cost": cost,
            "loss": float(loss),
            "efficient": bool(error[0] < least),
            "chosen": system == found.winner,
        }
        rows.append(row | with_interval("error", error))
        least = min(least, error[0])
    return rows


def _combiners(plan: Plan, data: TuningData, every: bool) -> list[Part[Combiner]]:
    """Return the combiners to try, simplest first."""
    auto = plan.combiners.auto
    suited, unsuited = combiners_to_try(auto, data) if auto else ([], [])
    parts = [*plan.combiners.parts, *suited, *unsuited * every]
    tied = [part.name for part in (*parts, *unsuited) if part.new().depends_on_classes()]
    if tied and not can_learn_classes(data):
        more = " --combiner all tries them all the same." if unsuited and not every else ""
        log.info("Each class has too few sessions for %s.%s", listing(dict.fromkeys(tied)), more)
    distinct = {part.name: part for part in parts}.values()
    return sorted(distinct, key=lambda part: part.component.rank())


def _prediction(tuned: TunedMembers, winner: System, winners: Winners) -> Outcome:
    listed = tuned.folds != NO_FOLD
    pairs = [tuned.members[at].pair for at in winner.members]
    return Outcome(
        "search",
        "fusion",
        correspondency_name(pairs),
        Winners(winners.best[listed], winners.top[listed]),
        tuned.tuning.truth[listed],
        threshold=0,
        candidates=np.zeros(0),
        title="Predicted, on samples that took no part in the choice",
        members=tuple(pair.name for pair in pairs),
    )


def _evidence(work: Workspace, plan: Plan, tuned: TunedMembers) -> tuple[TuningData, int]:
    """Return the opinions to choose by, and how many consecutive ones are much the same."""
    if (segments := plan.recipe.segments) is None:
        return tuned.tuning, 1
    frames = max(segments.frames // _SHORTER, 1)
    log.info("Sets are compared on segments of %d frames, where they differ more.", frames)
    shorter = plan.with_recipe(segments=structs.replace(segments, frames=frames))
    return tune_members(work, shorter, tuned.corpus).tuning, max(frames // _OVERLAPPING, 1)


def _timings(work: Workspace, tuned: TunedMembers) -> Timings:
    """Start at the first case, which is known to have something to extract."""
    samples = tuned.tuned_on.samples
    cases = tuned.cases
    first = replace(samples[cases.samples[0]], start=float(cases.starts[0]))
    return Timings.measure(work.kind, tuned.members, [first, *samples])
