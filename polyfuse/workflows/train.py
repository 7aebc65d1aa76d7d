"""Trains a model and stores it."""

from collections.abc import Sequence
from dataclasses import asdict

from polyfuse.core.thresholds import Goal
from polyfuse.datasets.loading import AnyPath
from polyfuse.storage.names import require_valid_name
from polyfuse.training.alternatives import settle_alternatives
from polyfuse.training.building import build_model
from polyfuse.training.held_out import tune_members
from polyfuse.training.options import Options
from polyfuse.training.planner import Planner
from polyfuse.training.preparing import prepare, read_corpus
from polyfuse.training.saving import Trained, save_trained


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
    keep_all: bool = False,
    band: str | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Trained:
    """Train a model on recordings or tables, and store it as the next version of `name`.

    `pairs` and `combiner` replace the recipe's, and `add_pairs` extends it. The combiner and the
    thresholds are fitted on `tune`, or without it on out-of-fold opinions. `reliability` or
    `max_reject` says how readily the model should answer `unsure`, and `false_accept` how readily
    `unknown`; all are percentages. Recordings that do not sound like their speaker are left out,
    unless `keep_all` is given.
    """
    options = Options.among(locals())
    require_valid_name(name)
    planner = Planner(options)
    chosen = planner.recipe()
    goal = Goal.of(chosen.rejection_cost, reliability, max_reject)
    plan = planner.plan(chosen, chosen.pairs, [chosen.combiner])
    _, corpus = read_corpus(options, planner.source, plan, [plan.recipe.normalisation])

    plan, corpus, work = prepare(options, plan, corpus)
    plan = settle_alternatives(work, plan, corpus)
    plan = plan.only(plan.recipe.pairs)
    tuned = tune_members(work, plan, corpus)
    model, outcome = build_model(work, plan, tuned, goal)

    splits = tuned.splits([*tuned.outcomes, outcome])
    settings = {"command": options.command("train", name=name), "tuning": tuned.method}
    run = plan.run("train", model.classes, splits, **settings, **asdict(goal))
    return save_trained(work.cache, name, model, run)
