"""Trains a model and stores it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from polyfuse.core.fusion import tune_fusion
from polyfuse.core.metrics import Rates
from polyfuse.core.model import Model
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.registry import Registry
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.normalisation import LEAST_CLASSES, Method
from polyfuse.core.verification.tuning import Trials, tune_verifier
from polyfuse.core.verification.verifier import Verifier, valid_rate
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.models import save_model
from polyfuse.storage.names import require_valid_name
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run
from polyfuse.workflows.alternatives import every_pair, settled
from polyfuse.workflows.corpus import Corpus
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import Panel, build_panel
from polyfuse.workflows.plans import Plan, as_list, command_line, valid_seed
from polyfuse.workflows.setup import match_source, recipe_for
from polyfuse.workflows.strangers import known_trials, methods_to_try, stranger_trials
from polyfuse.workflows.workers import Workers, alone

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


def train(
    data: AnyPath,
    *,
    name: str,
    recipe: AnyPath | None = None,
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiner: str | None = None,
    tune: AnyPath | None = None,
    background: AnyPath | None = None,
    reliability: float | None = None,
    max_reject: float | None = None,
    false_accept: float | None = None,
    normalisation: str | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> Trained:
    """Train a model on recordings or tables, and store it as the next version of `name`.

    `pairs` and `combiner` replace the recipe's, and `add_pairs` extends it. The combiner and the
    thresholds are fitted on `tune`, or without it on out-of-fold opinions. `reliability` or
    `max_reject` says how readily the model should answer `unsure`, and `false_accept` how readily
    `unknown`; all are percentages.
    """
    require_valid_name(name)
    registry, seed = Registry(encoder), valid_seed(seed)
    changes = {
        "combiner": combiner,
        "normalisation": normalisation,
        "false_accept": valid_rate(false_accept),
    }
    source = Source(data)
    recipe_name, chosen = recipe_for(source, registry, recipe, pairs, add_pairs, **changes)
    match_source(
        source, Plan.resolve(registry, chosen, every_pair(chosen), [chosen.combiner]).features
    )
    goal = Goal.of(chosen.rejection_cost, reliability, max_reject)
    cache, workers = Cache(Store(store), fresh), Workers(jobs)
    corpus = Corpus.load(source, tune, background)
    methods_to_try(chosen.normalisation, len(corpus.train.classes))
    cache.store.require_writable()

    chosen = settled(registry, chosen, corpus, cache, workers, seed)
    lab = Lab(Plan.resolve(registry, chosen, chosen.pairs, [chosen.combiner]), cache, workers, seed)
    panel = build_panel(lab, corpus)
    options = {"recipe": recipe, "pair": as_list(pairs), "add_pair": as_list(add_pairs), **changes}
    options |= {"tune": tune, "background": background, "encoder": encoder, "seed": seed or None}
    command = command_line(
        "train", data, name=name, reliability=reliability, max_reject=max_reject, **options
    )
    return _store_model(lab, panel, goal, name, recipe_name, command)


def _store_model(
    lab: Lab, panel: Panel, goal: Goal, name: str, recipe: str, command: str
) -> Trained:
    """Fit the plan's combiner and a verifier to a panel, and store the model with its run."""
    plan, store = lab.plan, lab.cache.store
    model, outcome = alone(_assemble, plan, panel, stranger_trials(lab, panel), goal)
    if not goal.is_met(outcome.rates, len(outcome.truth)):
        _warn_of_miss(outcome.rates)
    settings = plan.settings(command=command, tuning=panel.method, **asdict(goal))
    splits = panel.splits([*panel.outcomes, outcome])
    run = Run("train", model.classes, splits, settings, plan.packages(), recipe, lab.seed)
    ref, number = save_model(store, name, model, run)
    return Trained(name, ref.version, model.classes, panel.method, read_results(store, number))


def _assemble(plan: Plan, panel: Panel, strangers: Trials, goal: Goal) -> tuple[Model, Outcome]:
    members, known = tuple(panel.members), known_trials(panel)
    name = correspondency_name(plan.pairs)
    [combiner] = plan.combiners_for(panel.tuning, panel.folds)
    fusion, outcome = tune_fusion(combiner, name, panel.tuning, panel.folds, goal)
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
