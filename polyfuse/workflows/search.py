"""Finds the best set of pairs and the best combiner, and stores them as a model."""

import logging
from collections.abc import Sequence

from polyfuse.core.errors import UsageError
from polyfuse.core.syntax import alternatives
from polyfuse.core.thresholds import Goal
from polyfuse.datasets.loading import AnyPath
from polyfuse.storage.names import require_valid_name
from polyfuse.training.held_out import tune_members
from polyfuse.training.options import Options, as_list
from polyfuse.training.planner import Planner
from polyfuse.training.preparing import prepare, read_corpus
from polyfuse.training.search.winner import Limits, Searched, find_winner, save_winner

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
    keep_all: bool = False,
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
    options = Options.among(locals())
    require_valid_name(name)
    asked = as_list(combiners)
    limits = Limits(max_members, budget, every_combiner="all" in asked)
    planner = Planner(options)
    chosen = planner.recipe()
    goal = Goal.of(chosen.rejection_cost, reliability, max_reject)
    candidates = [*([] if pairs else chosen.study.grid), *chosen.pairs]
    if (count := sum(len(alternatives(text)) for text in candidates)) > _MOST_CANDIDATES:
        raise UsageError(f"A search takes {_MOST_CANDIDATES:,} pairs at most, not {count:,}.")
    named = ["auto" if each == "all" else each for each in asked or ["auto"]]
    plan = planner.plan(chosen, candidates, named)
    _, corpus = read_corpus(options, planner.source, plan, [chosen.normalisation])

    plan, corpus, work = prepare(options, plan, corpus)
    tuned = tune_members(work, plan, corpus)
    if tuned.same_sessions and work.kind.are_voices:
        log.warning("With one session of each speaker, nearly any set looks good. Give --tune.")
    found = find_winner(work, plan, tuned, limits)
    command = options.command(
        "search", name=name, combiner=asked, max_members=max_members, budget=budget
    )
    return save_winner(work, plan, tuned, found, goal, name, command)
