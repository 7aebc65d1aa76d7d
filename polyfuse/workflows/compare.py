"""Compares members and combiners on test data, training and scoring each member once."""

import logging
from collections.abc import Sequence

from msgspec import structs

from polyfuse.core.errors import UsageError
from polyfuse.core.recipe import Recipe
from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath
from polyfuse.extraction.kinds import kind_for
from polyfuse.measuring.comparing import run_study
from polyfuse.measuring.evaluating import Measured
from polyfuse.measuring.plots import draw_run, require_drawable
from polyfuse.storage.queries import read_results
from polyfuse.storage.runs import save_run
from polyfuse.training.alternatives import settle_alternatives
from polyfuse.training.corpus import require_new
from polyfuse.training.held_out import tune_members
from polyfuse.training.options import Options, as_list
from polyfuse.training.planner import Planner, valid_normalisation
from polyfuse.training.preparing import prepare, read_corpus

log = logging.getLogger(__name__)


def compare(
    data: AnyPath,
    *,
    tune: AnyPath | None = None,
    test: AnyPath | None = None,
    background: AnyPath | None = None,
    recipe: AnyPath | None = None,
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiners: Sequence[str] | None = None,
    normalisations: Sequence[str] | None = None,
    plot: AnyPath | None = None,
    keep_all: bool = False,
    band: str | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Measured:
    """Run a recipe's study, store it, and return the closed-set results on `test`.

    `pairs`, `combiners` and `normalisations` replace the study's. Nothing is chosen by looking at
    `test`, which may be left out only when `data` is a manifest with test rows.
    """
    options = Options.among(locals())
    combiners = as_list(combiners)
    methods = as_list(normalisations)
    planner = Planner(options)
    chosen = _changed_study(planner.recipe(), bool(pairs), combiners, methods)
    study = chosen.study
    tried = [chosen.combiner] if study.combiners is None else study.combiners
    plan = planner.plan(chosen, [*study.grid, *chosen.pairs], tried)
    plotted = [
        planner.pair(f"{c}:{feature}").name for c in study.plot for feature in study.features
    ]
    if plot is not None:
        require_drawable(plot, has_curves=bool(chosen.compared_normalisations))
    source, corpus = read_corpus(options, planner.source, plan, chosen.compared_normalisations)
    if (testing := source.companion("test", test)) is None:
        raise UsageError(
            f"There is nothing to compare on. Give {corpus.train.nouns.sample}s with --test."
        )
    checks.require_known_classes(testing, corpus.train.classes)
    require_new(kind_for(plan.features, plan.recipe), testing, corpus.splits())

    plan, corpus, work = prepare(options, plan, corpus)
    work.features.take_inventories([testing])
    inventory = work.features.inventory(testing)
    testing = inventory.with_contents(testing)
    if inventory.contents:  # Decoding shows the copies that are in another format.
        require_new(work.kind, testing, corpus.splits())
    inventory.require_evidence(testing)
    plan = settle_alternatives(work, plan, corpus)
    plan = plan.only([*study.grid, *plan.recipe.pairs])
    tuned = tune_members(work, plan, corpus)
    splits = run_study(work, plan, tuned, testing)

    command = options.command("compare", test=test, combiner=combiners, normalisation=methods)
    run = plan.run("compare", corpus.train.classes, splits, command=command, tuning=tuned.method)
    work.cache.flush()
    number = save_run(work.cache.store, run)
    if plot is not None:
        draw_run(work.cache.store, number, plot, plotted, chosen.normalisation)
    elif plotted:
        log.info(
            "Add --plot det.png to draw this study's DET curves. Nothing will be trained again."
        )
    return Measured(read_results(work.cache.store, number, split="test"), [inventory])


def _changed_study(
    recipe: Recipe, own_pairs: bool, combiners: list[str], methods: list[str]
) -> Recipe:
    study = recipe.study
    if own_pairs:
        study = structs.replace(
            study, classifiers=(), features=(), plot=(), combiners=study.combiners or None
        )
    if combiners:
        study = structs.replace(study, combiners=tuple(combiners))
    if methods:
        checked = dict.fromkeys(map(valid_normalisation, methods))
        study = structs.replace(study, normalisations=tuple(checked))
    return structs.replace(recipe, study=study)
