"""Measures a stored model on labelled data."""

from typing import Literal

import numpy as np
from msgspec.structs import replace

from polyfuse.core.arrays import Ints
from polyfuse.core.errors import UsageError
from polyfuse.core.members import gather_opinions
from polyfuse.core.model import Model
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.models import StoredModel, load_model, samples_behind
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run, Split, save_run
from polyfuse.workflows.lab import Lab, Scoring
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.workers import Workers


def evaluate(
    name: str,
    data: AnyPath,
    *,
    unit: Literal["recording", "segment"] | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> list[Result]:
    """Measure a model and each of its members at their stored thresholds, and store the results.

    `unit` defaults to the one that the model was tuned on.
    """
    registry, database, workers = Registry(), Store(store), Workers(jobs)
    stored = load_model(database, name, registry)
    model = stored.model
    plan = Plan.of_model(registry, model, _recipe_for(stored, unit))
    testing = Source(data).dataset("test")
    _check_data(database, stored, testing)
    database.require_writable()

    lab = Lab(plan, Cache(database, fresh), workers)
    units = lab.units(testing)
    truth = testing.labels(model.classes)[units.samples]
    outcomes = _outcomes(model, lab.score(model.members, units), truth)
    splits = [Split("test", testing, units.listed(), outcomes)]
    run = Run("evaluate", model.classes, splits, plan.settings(), plan.packages())
    return read_results(database, save_run(database, run, stored.ref.id))


def _recipe_for(stored: StoredModel, unit: str | None) -> Recipe:
    recipe = stored.model.recipe
    if unit not in (None, "recording", "segment" if recipe.segments else None):
        raise UsageError(f"The recipe of {stored.ref} has no unit '{unit}'. Use 'recording'.")
    return replace(recipe, segments=None) if unit == "recording" else recipe


def _check_data(database: Store, stored: StoredModel, testing: Dataset) -> None:
    checks.require_known_classes(testing, stored.model.classes)
    checks.require_unseen(testing, samples_behind(database, stored.ref, "train"), "training")
    checks.require_unseen(testing, samples_behind(database, stored.ref, "tune"), "tuning")


def _outcomes(model: Model, scoring: Scoring, truth: Ints) -> list[Outcome]:
    pairs, no_others = [member.pair for member in model.members], np.zeros(0)
    members = [
        Outcome(pair.name, "member", pair.name, scored.winners(), truth, threshold, no_others)
        for pair, scored, threshold in zip(
            pairs, scoring.scored, model.member_thresholds, strict=True
        )
    ]
    opinions = gather_opinions(
        model.members, scoring.scored, model.member_thresholds, scoring.summaries
    )
    winners, system = model.fusion.winners(opinions), model.fusion.part.name
    name = correspondency_name(pairs)
    return [*members, Outcome(system, "fusion", name, winners, truth, model.threshold, no_others)]
