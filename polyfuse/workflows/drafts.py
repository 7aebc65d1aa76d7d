"""Makes a model of trained members, and stores it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from polyfuse.core.contributions import with_contributions
from polyfuse.core.findings import Row
from polyfuse.core.fusion import NO_FOLD, out_of_fold, tune_fusion
from polyfuse.core.metrics import Rates
from polyfuse.core.model import Model
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.normalisation import LEAST_CLASSES, Method
from polyfuse.core.verification.tuning import Trials, tune_verifier
from polyfuse.core.verification.verifier import Verifier
from polyfuse.storage.models import save_model
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import Panel
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.strangers import known_trials, methods_to_try, stranger_trials
from polyfuse.workflows.workers import alone

log = logging.getLogger(__name__)

# A speaker enrolled on the spot may be in the cohort too, which must not decide their score.
_SPOT_METHODS: tuple[Method, ...] = ("none", "t-norm")


@dataclass(frozen=True)
class Trained:
    """A stored model, how it was tuned, and its held-out results on the tuning data."""

    name: str
    version: int
    classes: tuple[str, ...]
    tuning: str
    results: list[Result]


@dataclass(frozen=True)
class Draft:
    """A model that is ready to store, with its held-out decisions."""

    lab: Lab
    panel: Panel
    goal: Goal
    model: Model
    outcomes: list[Outcome]

    @classmethod
    def of(cls, lab: Lab, panel: Panel, goal: Goal) -> "Draft":
        """Fit the plan's combiner and a verifier to a panel."""
        model, outcome = alone(_assemble, lab.plan, panel, stranger_trials(lab, panel), goal)
        if not goal.is_met(outcome.rates, len(outcome.truth)):
            _warn_of_miss(outcome.rates)
        return cls(lab, panel, goal, model, [outcome])

    def save(
        self, name: str, kind: str, recipe: str, command: str, candidates: Sequence[Row] = ()
    ) -> Trained:
        """Store the model as the next version of `name`, with the run that made it."""
        lab, panel, classes = self.lab, self.panel, self.model.classes
        settings = lab.plan.settings(command=command, tuning=panel.method, **asdict(self.goal))
        splits = panel.splits([*panel.outcomes, *self.outcomes])
        run = Run(
            kind, classes, splits, settings, lab.plan.packages(), recipe, lab.seed, candidates
        )
        ref, number = save_model(lab.cache.store, name, self.model, run)
        results = read_results(lab.cache.store, number)
        return Trained(name, ref.version, classes, panel.method, results)


def _assemble(plan: Plan, panel: Panel, strangers: Trials, goal: Goal) -> tuple[Model, Outcome]:
    members, known = tuple(panel.members), known_trials(panel)
    name = correspondency_name(plan.pairs)
    [combiner] = plan.combiners_for(panel.tuning, panel.folds)
    fusion, outcome = tune_fusion(combiner, name, panel.tuning, panel.folds, goal)
    outcome = with_contributions(
        replace(outcome, members=tuple(pair.name for pair in plan.pairs)),
        fusion,
        panel.tuning.opinions.take(np.flatnonzero(panel.folds != NO_FOLD)),
        lambda kept: out_of_fold(combiner, panel.tuning.select(kept), panel.folds),
    )
    can_enroll = all(member.classifier.can_enroll() for member in members)
    is_free = can_enroll and not fusion.combiner.depends_on_classes()
    methods = methods_to_try(
        plan.recipe.normalisation, len(members[0].classes), is_free, not plan.recipe.closed_set
    )
    tuned = tune_verifier(known, strangers, methods)
    spot = _spot_verifier(tuned.verifier, known, strangers) if can_enroll else None
    model = Model(
        plan.recipe, members, panel.thresholds, fusion, outcome.threshold, tuned.verifier, spot
    )
    return model, outcome.verified(tuned.verifier.normaliser.method, tuned.llrs, Costs())


def _spot_verifier(usual: Verifier, known: Trials, strangers: Trials) -> Verifier:
    if usual.normaliser.method in _SPOT_METHODS:
        return usual
    methods = [m for m in _SPOT_METHODS if known.scores.shape[2] >= LEAST_CLASSES[m]]
    return tune_verifier(known, strangers, methods).verifier


def _warn_of_miss(found: Rates) -> None:
    log.warning(
        "That goal cannot be reached with confidence on this much tuning data. The nearest,"
        " which the model uses, is %.1f%% reliability with %.1f%% rejected.",
        found.reliability or 0,
        found.rejection,
    )
