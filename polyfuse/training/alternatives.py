"""Settles settings that were given as `a|b` by trying each on the tuning data."""

import logging
from dataclasses import replace

from polyfuse.core.syntax import alternatives
from polyfuse.scoring.workspace import Workspace
from polyfuse.training.corpus import Corpus
from polyfuse.training.held_out import tune_members
from polyfuse.training.plan import Combiners, Plan

log = logging.getLogger(__name__)


def settle_alternatives(work: Workspace, plan: Plan, corpus: Corpus) -> Plan:
    """Give the recipe each pair's most accurate alternative; a tie goes to the first."""
    groups = {text: each for text in plan.recipe.pairs if len(each := alternatives(text)) > 1}
    if not groups:
        return plan
    tried = plan.only(each for group in groups.values() for each in group)
    tuned = tune_members(work, replace(tried, combiners=Combiners()), corpus)
    accuracy = {outcome.system: outcome.accuracy for outcome in tuned.outcomes}
    best = {
        text: max(group, key=lambda each: accuracy[plan.by_text[each].name])
        for text, group in groups.items()
    }
    for text in best.values():
        log.info("Chose %s on the tuning data.", text)
    return plan.with_recipe(pairs=tuple(best.get(text, text) for text in plan.recipe.pairs))
