"""Makes a model of tuned members: fits the combiner and the verifier, and sets their thresholds."""

import logging

import numpy as np

from polyfuse.core.contributions import with_contributions
from polyfuse.core.fusion import NO_FOLD, out_of_fold, tune_fusion
from polyfuse.core.model import Model
from polyfuse.core.outcomes import Outcome
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.normalisation import LEAST_CLASSES, Method
from polyfuse.core.verification.tuning import Trials, tune_verifier
from polyfuse.core.verification.verifier import Verifier
from polyfuse.parallel import alone
from polyfuse.scoring.workspace import Workspace
from polyfuse.training.held_out import TunedMembers
from polyfuse.training.impostors import impostor_trials, known_trials
from polyfuse.training.normalisations import methods_for
from polyfuse.training.plan import Plan

log = logging.getLogger(__name__)

# A guest may be in the cohort too, which must not decide their score.
_GUEST_METHODS: tuple[Method, ...] = ("none", "t-norm")


def build_model(
    work: Workspace, plan: Plan, tuned: TunedMembers, goal: Goal
) -> tuple[Model, Outcome]:
    """Return the model, and its held-out decisions on the tuning data."""
    [impostors] = impostor_trials(work, plan, tuned, [tuple(range(len(tuned.members)))]).values()
    model, outcome = alone(_built, plan, tuned, impostors, goal)
    if not goal.is_met(rates := outcome.rates, len(outcome.truth)):
        log.warning(
            "That goal cannot be reached with confidence on this much tuning data. The nearest,"
            " which the model uses, is %.1f%% reliability with %.1f%% rejected.",
            rates.reliability or 0,
            rates.rejection,
        )
    return model, outcome


def _built(plan: Plan, tuned: TunedMembers, impostors: Trials, goal: Goal) -> tuple[Model, Outcome]:
    members = tuple(tuned.members)
    data = tuned.tuning
    folds = tuned.folds
    [combiner] = plan.combiners.chosen_for(data, folds)
    names = tuple(member.pair.name for member in members)
    fusion, outcome = tune_fusion(combiner, names, data, folds, goal)
    outcome = with_contributions(
        outcome,
        fusion,
        data.opinions.take(np.flatnonzero(folds != NO_FOLD)),
        lambda kept: out_of_fold(combiner, data.select(kept), folds),
    )
    recipe = plan.recipe
    known = known_trials(tuned)
    methods = methods_for(
        recipe.normalisation, recipe, tuned.corpus.train, members, fusion.combiner
    )
    verifier, llrs, _ = tune_verifier(known, impostors, methods)
    can_enroll = all(member.classifier.can_enroll() for member in members)
    for_guests = _guest_verifier(verifier, known, impostors) if can_enroll else None
    model = Model(
        recipe, members, tuned.thresholds, fusion, outcome.threshold, verifier, for_guests
    )
    return model, outcome.verified(verifier.normaliser.method, llrs, Costs())


def _guest_verifier(usual: Verifier, known: Trials, impostors: Trials) -> Verifier:
    if usual.normaliser.method in _GUEST_METHODS:
        return usual
    methods = [m for m in _GUEST_METHODS if known.scores.shape[2] >= LEAST_CLASSES[m]]
    return tune_verifier(known, impostors, methods).verifier
