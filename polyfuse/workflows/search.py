"""Finds the best set of pairs and the best combiner, and stores them as a model."""

import logging
from collections.abc import Sequence

from msgspec import structs

from polyfuse.core.errors import UsageError
from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.loading import AnyPath
from polyfuse.storage.names import require_valid_name
from polyfuse.workflows.alternatives import every_pair
from polyfuse.workflows.contest import Contest, Searched
from polyfuse.workflows.panel import build_panel
from polyfuse.workflows.plans import Plan, as_list
from polyfuse.workflows.setup import Setup
from polyfuse.workflows.strangers import methods_to_try

log = logging.getLogger(__name__)

_MOST_CANDIDATES = 1000


def search(
    data: AnyPath,
    *,
    name: str,
    recipe: AnyPath | None = None,
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiners: Sequence[str] | None = None,
    max_members: int | None = None,
    budget: float | None = None,
    tune: AnyPath | None = None,
    background: AnyPath | None = None,
    reliability: float | None = None,
    max_reject: float | None = None,
    false_accept: float | None = None,
    band: str | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Searched:
    """Train each candidate pair once, search among sets of them, and store the winner as `name`.

    The candidates are `pairs`, or else the recipe's pairs and its study's grid. `combiners` may
    hold `auto` (the default: those that suit the data) or `all`. `budget` is in seconds, and starts
    once the members are trained. The other options are those of `train`.
    """
    require_valid_name(name)
    _require_valid_limits(max_members, budget)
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
        false_accept=valid_rate(false_accept),
    )
    goal, asked = Goal.of(setup.recipe.rejection_cost, reliability, max_reject), as_list(combiners)
    corpus = setup.load(_plan(setup, bool(pairs), asked))
    methods_to_try(setup.recipe.normalisation, len(corpus.train.classes))

    lab = setup.lab(_plan(setup, bool(pairs), asked))
    panel = build_panel(lab, corpus)
    if panel.same_sessions and lab.plan.hears_voices:
        log.warning("With one session of each speaker, nearly any set looks good. Give --tune.")
    contest = Contest.run(lab, panel, "all" in asked, max_members, budget)
    goals = {"reliability": reliability, "max_reject": max_reject}
    limits = {"max_members": max_members, "budget": budget}
    command = setup.command("search", name=name, combiner=asked, **limits, **goals)
    return contest.save(goal, name, setup.recipe_name, command)


def _require_valid_limits(max_members: int | None, budget: float | None) -> None:
    if max_members is not None and max_members < 1:
        raise UsageError("--max-members must be at least 1.")
    if budget is not None and not budget > 0:
        raise UsageError("--budget must be a positive number of seconds.")


def _plan(setup: Setup, own_pairs: bool, combiners: list[str]) -> Plan:
    recipe, study = setup.recipe, setup.recipe.study
    grid = [] if own_pairs else [f"{c}:{f}" for c in study.classifiers for f in study.features]
    pairs = every_pair(structs.replace(recipe, pairs=(*grid, *recipe.pairs)))
    if len(pairs) > _MOST_CANDIDATES:
        raise UsageError(f"A search takes {_MOST_CANDIDATES:,} pairs at most, not {len(pairs):,}.")
    named = ["auto" if each == "all" else each for each in combiners or ["auto"]]
    return Plan.resolve(setup.registry, recipe, pairs, named)
