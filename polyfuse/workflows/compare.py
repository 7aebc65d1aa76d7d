"""Compares members and combiners on test data, training and scoring each member once."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from polyfuse.core.arrays import Ints
from polyfuse.core.errors import UsageError
from polyfuse.core.fusion import tune_fusion
from polyfuse.core.members import gather_opinions
from polyfuse.core.opinions import Opinions, TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.recipe import load_recipe
from polyfuse.core.registry import Registry
from polyfuse.core.thresholds import Goal
from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run, Split, save_run
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import Panel, build_panel, check_data
from polyfuse.workflows.plans import Plan, as_list, require_valid_seed
from polyfuse.workflows.study import Correspondency, Study
from polyfuse.workflows.workers import Workers


def compare(
    data: AnyPath,
    *,
    tune: AnyPath | None = None,
    test: AnyPath | None = None,
    recipe: AnyPath = "default",
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiners: Sequence[str] | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> list[Result]:
    """Run a recipe's study, store it, and return the results on `test`.

    `pairs` and `combiners` replace the study's. Nothing is chosen by looking at `test`, which may
    be left out only when `data` is a manifest with test rows.
    """
    require_valid_seed(seed)
    study = _study(recipe, as_list(pairs), as_list(add_pairs), as_list(combiners))
    database = Store(store)
    lab = Lab(study.plan, Cache(database, fresh), Workers(jobs), seed)
    training, tuning, testing = _datasets(Source(data), tune, test)
    database.require_writable()

    panel = build_panel(lab, training, tuning)
    splits = _run_study(lab, study, panel, testing)
    settings, packages = study.plan.settings(tuning=panel.method), study.plan.packages()
    run = Run("compare", training.classes, splits, settings, packages, str(recipe), seed)
    return read_results(database, save_run(database, run), split="test")


def _study(name: AnyPath, pairs: list[str], more: list[str], combiners: list[str]) -> Study:
    registry = Registry()
    recipe = load_recipe(registry, name)
    study = structs.replace(recipe.study, combiners=tuple(combiners) or recipe.study.combiners)
    if pairs:
        study = structs.replace(study, classifiers=(), features=())
    chosen = (*(pairs or recipe.pairs), *more)
    return Study.resolve(registry, structs.replace(recipe, pairs=chosen, study=study))


def _datasets(
    source: Source, tune: AnyPath | None, test: AnyPath | None
) -> tuple[Dataset, Dataset | None, Dataset]:
    training, tuning = source.dataset("train"), source.companion("tune", tune)
    if (testing := source.companion("test", test)) is None:
        raise UsageError("There is nothing to compare on. Give recordings with --test.")
    check_data(training, tuning)
    checks.require_known_classes(testing, training.classes)
    checks.require_unseen(testing, training.samples, "training")
    checks.require_unseen(testing, tuning.samples if tuning else (), "tuning")
    return training, tuning, testing


def _run_study(lab: Lab, study: Study, panel: Panel, testing: Dataset) -> list[Split]:
    units = lab.units(testing)
    truth = testing.labels(panel.trained_on.classes)[units.samples]
    scoring = lab.score(panel.members, units)
    both = zip(panel.outcomes, scoring.scored, strict=True)
    members = [outcome.on(scored.winners(), truth) for outcome, scored in both]
    opinions = gather_opinions(panel.members, scoring.scored, panel.thresholds, scoring.summaries)
    tasks = [
        (
            study.plan,
            c,
            panel.tuning.select(c.members),
            panel.folds,
            opinions.select(c.members),
            truth,
        )
        for c in study.correspondencies(panel.outcomes)
    ]
    fused = [each for done in lab.workers.map(_combine, tasks, "Combining") for each in done]
    tuned, tested = zip(*fused, strict=True)
    return [*panel.splits(tuned), Split("test", testing, units.listed(), [*members, *tested])]


def _combine(
    plan: Plan, chosen: Correspondency, tuning: TuningData, folds: Ints, test: Opinions, truth: Ints
) -> list[tuple[Outcome, Outcome]]:
    """Return each combiner's outcome on the tuning data and on the test data."""
    name = correspondency_name(plan.pairs[member] for member in chosen.members)
    outcomes = []
    for part in plan.combiners:
        fusion, tuned = tune_fusion(part, name, tuning, folds, Goal(plan.recipe.rejection_cost))
        tuned = replace(tuned, title=chosen.title)
        outcomes.append((tuned, tuned.on(fusion.winners(test), truth)))
    return outcomes
