"""Measures every member and every combination of a study, fitting and scoring each member once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from polyfuse.core.arrays import Ints
from polyfuse.core.components import Combiner
from polyfuse.core.contributions import with_contributions
from polyfuse.core.decision import Winners
from polyfuse.core.fusion import Fusion, tune_fusion
from polyfuse.core.members import form_opinions
from polyfuse.core.opinions import Opinions, TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import Part
from polyfuse.core.scoring import Scoring
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.normalisation import Method
from polyfuse.core.verification.tuning import Trials, TunedVerifier, tune_verifier
from polyfuse.datasets.samples import Dataset
from polyfuse.measuring.study import Correspondency, correspondencies
from polyfuse.parallel import alone
from polyfuse.scoring.datasets import score_cases
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.runs import Split
from polyfuse.training.cutting import reported_cases
from polyfuse.training.held_out import TunedMembers
from polyfuse.training.impostors import MemberSet, impostor_trials, known_trials
from polyfuse.training.normalisations import methods_for
from polyfuse.training.plan import Combiners, Plan


@dataclass(frozen=True)
class _System:
    """Some of the members, and one way of deciding with them, on the tuning and the test data."""

    members: MemberSet
    combiner: Combiner | None
    tuned: Outcome
    tested: Outcome


@dataclass(frozen=True)
class _Combination:
    """One task: a correspondency under each combiner."""

    chosen: Correspondency
    names: tuple[str, ...]
    tuning: TuningData
    folds: Ints
    test: Opinions
    truth: Ints

    def systems(self, combiners: Combiners, goal: Goal) -> list[_System]:
        return [self._system(part, goal) for part in combiners.chosen_for(self.tuning, self.folds)]

    def _system(self, part: Part[Combiner], goal: Goal) -> _System:
        fusion, tuned = tune_fusion(part, self.names, self.tuning, self.folds, goal)
        tuned = replace(tuned, title=self.chosen.title)
        refit = partial(self._refitted, part) if self.chosen.is_own else None
        tested = tuned.on(fusion.winners(self.test), self.truth)
        tested = with_contributions(tested, fusion, self.test, refit)
        return _System(tuple(self.chosen.members), fusion.combiner, tuned, tested)

    def _refitted(self, part: Part[Combiner], members: Sequence[int]) -> Winners:
        return Fusion.fit(part, self.tuning.select(members)).winners(self.test.select(members))


def run_study(work: Workspace, plan: Plan, tuned: TunedMembers, testing: Dataset) -> list[Split]:
    """Return the training, tuning and test splits, with every system's outcome."""
    cases = reported_cases(work, plan, testing)
    truth = testing.labels(tuned.corpus.train.classes)[cases.listed.samples]
    scoring = score_cases(work, tuned.members, cases, plan.combiners.use_summaries)
    opinions = form_opinions(tuned.members, scoring, tuned.thresholds)
    systems = [
        _System((at,), None, outcome, outcome.on(Winners.of_member(opinions, at), truth))
        for at, outcome in enumerate(tuned.outcomes)
    ]
    systems += _combined(work, plan, tuned, opinions, truth)
    if plan.recipe.compared_normalisations:
        impostors = impostor_trials(work, plan, tuned, [system.members for system in systems])
        systems = alone(_verified, plan, tuned, impostors, scoring, systems)
    tested = [system.tested for system in systems]
    errors = work.features.inventory(testing).errors
    return [
        *tuned.splits([system.tuned for system in systems]),
        Split.scored("test", testing, cases.listed, tested, unreadable=errors),
    ]


def _combined(
    work: Workspace, plan: Plan, tuned: TunedMembers, test: Opinions, truth: Ints
) -> list[_System]:
    def task(chosen: Correspondency) -> tuple[_Combination, Combiners, Goal]:
        names = tuple(tuned.members[at].pair.name for at in chosen.members)
        tuning = tuned.tuning.select(chosen.members)
        tested = test.select(chosen.members)
        combination = _Combination(chosen, names, tuning, tuned.folds, tested, truth)
        return combination, plan.combiners, Goal(plan.recipe.rejection_cost)

    sets = correspondencies(plan, tuned.outcomes)
    is_quick = len(plan.combiners) == 1 and not plan.combiners.auto
    tasks = map(task, sets)
    done = work.workers.map(
        _Combination.systems, tasks, "Combining", count=len(sets), here=is_quick
    )
    return [system for systems in done for system in systems]


def _verified(
    plan: Plan,
    tuned: TunedMembers,
    impostors: dict[MemberSet, Trials],
    test: Scoring,
    systems: list[_System],
) -> list[_System]:
    """Repeat each system under each normalisation, with the verifier that `train` would fit."""
    known = known_trials(tuned)

    @cache
    def verifier_of(members: MemberSet, methods: tuple[Method, ...]) -> TunedVerifier:
        return tune_verifier(known.select(members), impostors[members], methods)

    def verified(system: _System, asked: str) -> _System:
        members = [tuned.members[at] for at in system.members]
        methods = methods_for(asked, plan.recipe, tuned.corpus.train, members, system.combiner)
        verifier, held_out, _ = verifier_of(system.members, methods)
        method = verifier.normaliser.method
        llrs = verifier.llrs_of(test.select(system.members))
        return replace(
            system,
            tuned=system.tuned.verified(method, held_out, Costs()),
            tested=system.tested.verified(method, llrs, Costs()),
        )

    return [verified(s, asked) for s in systems for asked in plan.recipe.compared_normalisations]
