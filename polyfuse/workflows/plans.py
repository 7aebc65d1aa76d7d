"""Resolves a recipe and the user's changes to it, so that a wrong call fails before any work."""

import operator
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from polyfuse.core.arrays import Ints
from polyfuse.core.components import MANY_CLASSES, USUAL_CLASSES, Combiner, Component, Extractor
from polyfuse.core.errors import DataError, UsageError, listing, suggestion
from polyfuse.core.model import Model
from polyfuse.core.opinions import TuningData
from polyfuse.core.parts import Pair, Part, features_of, find_pair, find_part
from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.core.selection import choose_combiner
from polyfuse.core.verification.normalisation import LEAST_CLASSES
from polyfuse.core.versions import package_versions


@dataclass(frozen=True)
class Plan:
    """The members to train and the combiners to fit, with the protocol from a recipe."""

    recipe: Recipe
    pairs: tuple[Pair, ...]
    combiners: tuple[Part[Combiner], ...]
    segment_feature: Part[Extractor] | None
    #: Where to look for one more combiner, if `auto` was asked for.
    chooser: Registry | None = None

    @classmethod
    def resolve(
        cls, registry: Registry, recipe: Recipe, pairs: Iterable[str], combiners: Iterable[str]
    ) -> "Plan":
        """Look everything up. A pair or combiner that is named twice is used once."""
        combiners = list(combiners)
        chooser, combiners = (
            registry if "auto" in combiners else None,
            [c for c in combiners if c != "auto"],
        )
        found_pairs = {pair.name: pair for pair in (find_pair(registry, text) for text in pairs)}
        parts = {
            part.name: part for part in (find_part(registry, "combiner", c) for c in combiners)
        }
        feature = _segment_feature(registry, recipe)
        plan = cls(recipe, tuple(found_pairs.values()), tuple(parts.values()), feature, chooser)
        if registry.encoder and not any("encoder" in f.settings for f in plan.features):
            raise UsageError("None of these features uses --encoder. Add --recipe neural.")
        return plan

    @classmethod
    def of_model(cls, registry: Registry, model: Model) -> "Plan":
        pairs, recipe = tuple(member.pair for member in model.members), model.recipe
        feature = _segment_feature(registry, recipe, download=False)
        return cls(recipe, pairs, (model.fusion.part,), feature)

    @property
    def features(self) -> list[Part[Extractor]]:
        """Everything to extract from each recording."""
        features, extra = features_of(self.pairs), self.segment_feature
        is_new = extra is not None and extra.name not in {feature.name for feature in features}
        return [*features, extra] if extra and is_new else features

    @property
    def hears_voices(self) -> bool:
        return any(feature.component.input == "audio" for feature in self.features)

    @property
    def uses_summaries(self) -> bool:
        return bool(self.chooser) or any(part.component.uses_summaries for part in self.combiners)

    def require_few_classes(self, count: int, owner: str) -> None:
        parts = [*(pair.classifier for pair in self.pairs), *self.combiners]
        limits = {part.name: part.component.most_classes for part in parts}
        if self.chooser:
            limits["the combiner auto"] = USUAL_CLASSES
        for method in (self.recipe.normalisation, *(self.recipe.study.normalisations or ())):
            limits[method] = USUAL_CLASSES if method == "cohort" else MANY_CLASSES
        if count > (most := min(limits.values())):
            tight = listing((name for name in limits if limits[name] == most), most=3)
            raise DataError(
                f"{owner} has {count:,} classes, and a model with {tight} holds at most {most:,}. "
                "Check the labels, or share them among several models."
            )

    def combiners_for(self, data: TuningData, folds: Ints) -> list[Part[Combiner]]:
        """Return the combiners to fit to some members, with `auto` settled."""
        chosen = [choose_combiner(self.chooser, data, folds)] if self.chooser else []
        return list({part.name: part for part in [*self.combiners, *chosen]}.values())

    def settings(self, **options: Any) -> dict[str, Any]:
        """Describe the run for the store: the recipe, every part's settings, and the options."""
        parts = {part.name: part.settings for part in self._parts()}
        return {"recipe": msgspec.to_builtins(self.recipe), "parts": parts, **options}

    def packages(self) -> dict[str, str]:
        """Return the versions of the code behind the run."""
        return package_versions(part.entry.package for part in self._parts())

    def _parts(self) -> list[Part[Component]]:
        return [*(pair.classifier for pair in self.pairs), *self.features, *self.combiners]


def as_list(names: Sequence[str] | None) -> list[str]:
    """Take one string as one name, and not as a sequence of letters."""
    return [names] if isinstance(names, str) else list(names or ())


def valid_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise UsageError(f"--seed must be from 0 to {2**32 - 1}.")
    return operator.index(seed)


def changed_recipe(
    recipe: Recipe, pairs: Sequence[str] | None, more: Sequence[str] | None, **changes: Any
) -> Recipe:
    """Apply the user's options to a recipe. Those that are None change nothing."""
    chosen = (*(as_list(pairs) or recipe.pairs), *as_list(more))
    given = {key: value for key, value in changes.items() if value is not None}
    if given.get("normalisation", "auto") not in (known := [*LEAST_CLASSES, "auto"]):
        advice = suggestion(given["normalisation"], known)
        raise UsageError(f"There is no normalisation '{given['normalisation']}'. {advice}")
    return msgspec.structs.replace(recipe, pairs=chosen, **given)


def command_line(command: str, *arguments: object, **options: Any) -> str:
    """Write a call as the command that repeats it. Options that are None or empty are left out."""
    words = ["polyfuse", command, *map(str, arguments)]
    for name, value in options.items():
        for each in value if isinstance(value, list) else [] if value is None else [value]:
            words += [f"--{name.replace('_', '-')}", str(each)]
    return shlex.join(words)


def _segment_feature(
    registry: Registry, recipe: Recipe, download: bool = True
) -> Part[Extractor] | None:
    segments = recipe.segments
    return find_part(registry, "extractor", segments.feature, download) if segments else None
