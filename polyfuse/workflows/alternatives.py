"""Settles settings that were given as `a|b` by trying each on the tuning data."""

import logging

from msgspec.structs import replace

from polyfuse.core.parts import find_pair
from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import alternatives
from polyfuse.workflows.corpus import Corpus
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.panel import build_panel
from polyfuse.workflows.plans import Plan

log = logging.getLogger(__name__)


def every_pair(recipe: Recipe) -> list[str]:
    return [each for text in recipe.pairs for each in alternatives(text)]


def settled(registry: Registry, recipe: Recipe, corpus: Corpus, lab: Lab) -> Recipe:
    """Return the recipe with each pair's most accurate alternative; a tie goes to the first."""
    groups = {text: options for text in recipe.pairs if len(options := alternatives(text)) > 1}
    if not groups:
        return recipe
    plan = Plan.resolve(registry, recipe, [each for group in groups.values() for each in group], [])
    panel = build_panel(lab.narrowed(plan), corpus)
    accuracy = {outcome.system: outcome.accuracy for outcome in panel.outcomes}
    best = {
        text: max(group, key=lambda each: accuracy[find_pair(registry, each).name])
        for text, group in groups.items()
    }
    for text in best.values():
        log.info("Chose %s on the tuning data.", text)
    return replace(recipe, pairs=tuple(best.get(text, text) for text in recipe.pairs))
