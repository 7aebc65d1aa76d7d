"""Trains a model and stores it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from msgspec.structs import replace

from polyfuse.core.fusion import tune_fusion
from polyfuse.core.metrics import Rates
from polyfuse.core.model import Model
from polyfuse.core.parts import correspondency_name
from polyfuse.core.recipe import load_recipe
from polyfuse.core.registry import Registry
from polyfuse.core.thresholds import Goal
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.models import save_model
from polyfuse.storage.names import require_valid_name
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import build_panel, check_data
from polyfuse.workflows.plans import Plan, as_list, require_valid_seed
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """A stored model, how it was tuned, and its held-out results on the tuning data."""

    name: str
    version: int
    classes: tuple[str, ...]
    tuning: str
    results: list[Result]


def train(
    data: AnyPath,
    *,
    name: str,
    recipe: AnyPath = "default",
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiner: str | None = None,
    tune: AnyPath | None = None,
    reliability: float | None = None,
    max_reject: float | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> Trained:
    """Train a model on a folder or manifest, and store it as the next version of `name`.

    `pairs` and `combiner` replace the recipe's, and `add_pairs` extends it. The combiner and the
    thresholds are fitted on `tune`, or without it on out-of-fold opinions. `reliability` or
    `max_reject`, in percent, says how readily the model should answer `unsure`.
    """
    require_valid_name(name)
    require_valid_seed(seed)
    plan = _plan(recipe, as_list(pairs), as_list(add_pairs), combiner)
    goal = Goal(plan.recipe.rejection_cost, reliability, max_reject)
    database = Store(store)
    lab = Lab(plan, Cache(database, fresh), Workers(jobs), seed)
    source = Source(data)
    training, tuning = source.dataset("train"), source.companion("tune", tune)
    check_data(training, tuning)
    database.require_writable()

    panel = build_panel(lab, training, tuning)
    task = plan.combiners[0], correspondency_name(plan.pairs), panel.tuning, panel.folds, goal
    [(fusion, outcome)] = lab.workers.map(tune_fusion, [task], "Combining")
    if not goal.is_met(outcome.rates):
        _warn_of_miss(outcome.rates)
    model = Model(plan.recipe, tuple(panel.members), panel.thresholds, fusion, outcome.threshold)

    settings = plan.settings(tuning=panel.method, **asdict(goal))
    splits = panel.splits([outcome])
    run = Run("train", model.classes, splits, settings, plan.packages(), str(recipe), seed)
    ref, number = save_model(database, name, model, run)
    return Trained(name, ref.version, model.classes, panel.method, read_results(database, number))


def _plan(name: AnyPath, pairs: list[str], more: list[str], combiner: str | None) -> Plan:
    registry = Registry()
    recipe = load_recipe(registry, name)
    chosen = (*(pairs or recipe.pairs), *more)
    recipe = replace(recipe, pairs=chosen, combiner=combiner or recipe.combiner)
    return Plan.resolve(registry, recipe, recipe.pairs, [recipe.combiner])


def _warn_of_miss(found: Rates) -> None:
    log.warning(
        "That goal cannot be reached on the tuning data. The nearest, which the model uses, is "
        "%.1f%% reliability with %.1f%% rejected.",
        found.reliability or 0,
        found.rejection,
    )
