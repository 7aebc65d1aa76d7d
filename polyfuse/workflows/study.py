"""Decides which pairs and correspondencies `compare` tries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import Pair, find_pair
from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.workflows.plans import Plan


@dataclass(frozen=True)
class Correspondency:
    """Some of a plan's pairs, by position, and why they are tried together."""

    title: str
    members: list[int]
    #: Whether the recipe or the user named these very pairs.
    is_own: bool = False


@dataclass(frozen=True)
class Study:
    """A plan, with the positions in it of the recipe's own pairs and of its grid."""

    plan: Plan
    own: list[int]
    grid: list[int]
    #: The pairs whose curves the study draws; all systems' if there are none.
    plotted: list[str]

    @classmethod
    def resolve(cls, registry: Registry, recipe: Recipe) -> "Study":
        study = recipe.study
        grid = [f"{c}:{feature}" for c in study.classifiers for feature in study.features]
        combiners = [recipe.combiner] if study.combiners is None else study.combiners
        plan = Plan.resolve(registry, recipe, [*grid, *recipe.pairs], combiners)
        names = [pair.name for pair in plan.pairs]

        def positions(pairs: Sequence[str]) -> list[int]:
            return sorted({names.index(find_pair(registry, text).name) for text in pairs})

        drawn = [f"{c}:{feature}" for c in study.plot for feature in study.features]
        plotted = [find_pair(registry, text).name for text in drawn]
        return cls(plan, positions(recipe.pairs), positions(grid), plotted)

    def correspondencies(self, tuned: Sequence[Outcome]) -> list[Correspondency]:
        """Return the sets to combine, given each member's outcome on the tuning data."""
        if not (self.plan.combiners or self.plan.chooser):
            return []
        by_classifier = self._grouped(lambda pair: pair.classifier.name)
        by_feature = self._grouped(lambda pair: pair.feature.name)
        best = [
            max(members, key=lambda member: tuned[member].accuracy)
            for members in by_classifier.values()
        ]
        derived = [
            Correspondency("Each classifier's best feature", best),
            *(Correspondency(f"{name} on every feature", m) for name, m in by_classifier.items()),
            *(Correspondency(f"Every classifier on {name}", m) for name, m in by_feature.items()),
        ]
        own = Correspondency("The chosen pairs", self.own, is_own=True)
        return [own, *(each for each in derived if len(each.members) > 1)]

    def _grouped(self, key: Callable[[Pair], str]) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for position in self.grid:
            groups[key(self.plan.pairs[position])].append(position)
        return groups
