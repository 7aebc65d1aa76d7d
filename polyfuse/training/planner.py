"""Looks up what the options name, so that a wrong call fails before any work."""

import operator
from collections.abc import Iterable

from msgspec import structs

from polyfuse.core.errors import UsageError, suggestion
from polyfuse.core.parts import Pair, find_pair
from polyfuse.core.recipe import Recipe, load_recipe
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import alternatives
from polyfuse.core.verification.normalisation import LEAST_CLASSES
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.sources import TableSource, open_source
from polyfuse.training.options import Options, as_list
from polyfuse.training.plan import Combiners, Plan, segment_feature
from polyfuse.training.table_pairs import on_every_view, pair_on_view


class Planner:
    """A folder of tables is opened here, since its views' names stand for features."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.source = open_source(options.data, options.channel)
        self._tables = self.source.tables if isinstance(self.source, TableSource) else None
        self._registry = Registry()
        self._recipe_name = options.recipe or ("tables" if self._tables else "default")

    def recipe(self) -> Recipe:
        """Return the recipe, with the options that replace its keys."""
        options = self.options
        recipe = load_recipe(self._registry, self._recipe_name)
        pairs = [*(as_list(options.pairs) or recipe.pairs), *as_list(options.add_pairs)]
        if tables := self._tables:
            pairs = [each for p in pairs for each in on_every_view(self._registry, tables, p)]
            recipe = structs.replace(recipe, segments=None)
        changes = {
            "pairs": tuple(pairs),
            "band": options.band,
            "combiner": options.combiner,
            "normalisation": options.normalisation and valid_normalisation(options.normalisation),
            "false_accept": valid_rate(options.false_accept),
        }
        return structs.replace(recipe, **{k: v for k, v in changes.items() if v is not None})

    def plan(self, recipe: Recipe, pairs: Iterable[str], combiners: Iterable[str]) -> Plan:
        """Plan to train every alternative of some pairs, and to fit some combiners."""
        encoder = self.options.encoder
        plan = Plan(
            recipe=recipe,
            by_text={each: self.pair(each) for text in pairs for each in alternatives(text)},
            combiners=Combiners.named(self._registry, combiners),
            segment_feature=segment_feature(self._registry, recipe, encoder),
            recipe_name=str(self._recipe_name),
            seed=operator.index(self.options.seed),
        )
        if encoder and not any("encoder" in feature.settings for feature in plan.features):
            raise UsageError("None of these features uses --encoder. Add --recipe neural.")
        return plan

    def pair(self, text: str) -> Pair:
        on_view = self._tables and pair_on_view(self._registry, self._tables, text)
        return on_view or find_pair(self._registry, text, self.options.encoder)


def valid_normalisation(name: str) -> str:
    if name not in (known := [*LEAST_CLASSES, "auto"]):
        raise UsageError(f"There is no normalisation '{name}'. {suggestion(name, known)}")
    return name
