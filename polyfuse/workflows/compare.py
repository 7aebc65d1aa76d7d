"""Compares members and combiners on test data, training and scoring each member once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache as remembered
from functools import partial
from itertools import product

from msgspec import structs

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Combiner
from polyfuse.core.contributions import with_contributions
from polyfuse.core.decision import Winners, with_rejections
from polyfuse.core.errors import UsageError
from polyfuse.core.fusion import Fusion, tune_fusion
from polyfuse.core.members import form_opinions
from polyfuse.core.opinions import Opinions, TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import Part, correspondency_name
from polyfuse.core.recipe import Recipe
from polyfuse.core.scoring import Scoring
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.tuning import Trials, Tuned, tune_verifier
from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run, Split, save_run
from polyfuse.workflows.alternatives import every_pair
from polyfuse.workflows.corpus import Corpus, require_new
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.opinions import score
from polyfuse.workflows.panel import Panel, build_panel
from polyfuse.workflows.plans import Plan, as_list, changed_recipe
from polyfuse.workflows.plots import draw_run, require_drawable
from polyfuse.workflows.setup import Setup
from polyfuse.workflows.strangers import known_trials, methods_to_try, stranger_trials
from polyfuse.workflows.study import Correspondency, Study
from polyfuse.workflows.workers import alone

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _System:
    """Some of the members, and one way of deciding with them, on the tuning and the test data."""

    members: tuple[int, ...]
    tuned: Outcome
    tested: Outcome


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
    band: str | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> list[Result]:
    """Run a recipe's study, store it, and return the closed-set results on `test`.

    `pairs`, `combiners` and `normalisations` replace the study's. Nothing is chosen by looking at
    `test`, which may be left out only when `data` is a manifest with test rows.
    """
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
        scheduler=scheduler,
        fresh=fresh,
        band=band,
    )
    combiners, methods = as_list(combiners), as_list(normalisations)
    setup.recipe = chosen = _changed_study(setup.recipe, bool(pairs), combiners, methods)
    widest = Study.resolve(setup.registry, structs.replace(chosen, pairs=tuple(every_pair(chosen))))
    if plot is not None:
        require_drawable(plot, has_curves=chosen.study.normalisations != ())
    corpus = setup.load(widest.plan)
    testing = _checked(setup.source.companion("test", test), corpus, chosen)

    study, database = Study.resolve(setup.registry, setup.settled(corpus)), setup.cache.store
    lab, plan = setup.lab(study.plan), study.plan
    lab.require_speech(testing)
    panel = build_panel(lab, corpus)
    command = setup.command("compare", test=test, combiner=combiners, normalisation=methods)
    settings = plan.settings(command=command, tuning=panel.method)
    splits, classes = _run_study(lab, study, panel, testing), corpus.train.classes
    run = Run("compare", classes, splits, settings, plan.packages(), setup.recipe_name, setup.seed)
    number = save_run(database, run)
    if plot is not None:
        draw_run(database, number, plot, study.plotted, chosen.normalisation)
    elif study.plotted:
        log.info(
            "Add --plot det.png to draw this study's DET curves. Nothing will be trained again."
        )
    return read_results(database, number, split="test")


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
        checked = [
            changed_recipe(recipe, None, None, normalisation=m).normalisation for m in methods
        ]
        study = structs.replace(study, normalisations=tuple(dict.fromkeys(checked)))
    return structs.replace(recipe, study=study)


def _checked(testing: Dataset | None, corpus: Corpus, recipe: Recipe) -> Dataset:
    if testing is None:
        raise UsageError("There is nothing to compare on. Give recordings with --test.")
    checks.require_known_classes(testing, corpus.train.classes)
    require_new(testing, corpus.splits())
    for method in _normalisations(recipe):
        methods_to_try(method, len(corpus.train.classes))
    return testing


def _normalisations(recipe: Recipe) -> Sequence[str]:
    listed = recipe.study.normalisations
    return [recipe.normalisation] if listed is None else listed


def _run_study(lab: Lab, study: Study, panel: Panel, testing: Dataset) -> list[Split]:
    units = lab.units(testing, study.plan.recipe.unit)
    truth = testing.labels(panel.corpus.train.classes)[units.listed().samples]
    scoring = score(lab, panel.members, units)
    opinions = with_rejections(form_opinions(panel.members, scoring), panel.thresholds)
    systems = [
        _System((at,), tuned, tuned.on(Winners.of_member(opinions, at), truth))
        for at, tuned in enumerate(panel.outcomes)
    ]
    chosen, plan = study.correspondencies(panel.outcomes), study.plan
    tasks = (
        (plan, c, panel.tuning.select(c.members), panel.folds, opinions.select(c.members), truth)
        for c in chosen
    )
    is_quick = plan.chooser is None and len(plan.combiners) == 1
    for done in lab.workers.map(_combine, tasks, "Combining", count=len(chosen), here=is_quick):
        systems += done
    if _normalisations(study.plan.recipe):
        systems = alone(
            _with_verification, lab, panel, scoring, systems, stranger_trials(lab, panel)
        )
    tested = Split.scored("test", testing, units.listed(), [system.tested for system in systems])
    return [*panel.splits([system.tuned for system in systems]), tested]


def _combine(
    plan: Plan, chosen: Correspondency, tuning: TuningData, folds: Ints, test: Opinions, truth: Ints
) -> list[_System]:
    pairs, systems = [plan.pairs[member] for member in chosen.members], []
    name, goal = correspondency_name(pairs), Goal(plan.recipe.rejection_cost)
    for part in plan.combiners_for(tuning, folds):
        fusion, tuned = tune_fusion(part, name, tuning, folds, goal)
        tuned = replace(tuned, title=chosen.title, members=tuple(pair.name for pair in pairs))
        refit = partial(_refitted, part, tuning, test) if chosen.is_own else None
        tested = with_contributions(tuned.on(fusion.winners(test), truth), fusion, test, refit)
        systems.append(_System(tuple(chosen.members), tuned, tested))
    return systems


def _refitted(
    part: Part[Combiner], tuning: TuningData, test: Opinions, members: Sequence[int]
) -> Winners:
    return Fusion.fit(part, tuning.select(members)).winners(test.select(members))


def _with_verification(
    lab: Lab, panel: Panel, test: Scoring, systems: list[_System], strangers: Trials
) -> list[_System]:
    """Repeat each system under each normalisation. Its verifier depends only on its members."""
    known, verified = known_trials(panel), []

    @remembered
    def tuned_for(members: tuple[int, ...], asked: str) -> Tuned:
        can_enroll = all(panel.members[at].classifier.can_enroll() for at in members)
        methods = methods_to_try(
            asked, known.scores.shape[2], can_enroll, not lab.plan.recipe.closed_set
        )
        return tune_verifier(known.select(members), strangers.select(members), methods)

    for system, asked in product(systems, _normalisations(lab.plan.recipe)):
        tuned = tuned_for(system.members, asked)
        method, llrs = tuned.verifier.normaliser.method, _llrs(tuned, test, system.members)
        on_tuning = system.tuned.verified(method, tuned.llrs, Costs())
        verified.append(
            _System(system.members, on_tuning, system.tested.verified(method, llrs, Costs()))
        )
    return verified


def _llrs(tuned: Tuned, test: Scoring, members: tuple[int, ...]) -> Floats:
    return test.by_clip(lambda scores: tuned.verifier.llrs(scores[list(members)]))
