"""What a run trains and fits, with every name looked up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from polyfuse.core.arrays import Ints
from polyfuse.core.components import MANY_CLASSES, USUAL_CLASSES, Combiner, Component, Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.model import Model
from polyfuse.core.opinions import TuningData
from polyfuse.core.parts import Encoder, Pair, Part, features_of, find_part
from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.core.selection import choose_combiner
from polyfuse.core.versions import package_versions
from polyfuse.storage.runs import Run, Split


@dataclass(frozen=True)
class Combiners:
    parts: tuple[Part[Combiner], ...] = ()
    #: Where to look for one more, if `auto` was asked for.
    auto: Registry | None = None

    @classmethod
    def named(cls, registry: Registry, names: Iterable[str]) -> "Combiners":
        names = list(names)
        parts = (find_part(registry, "combiner", name) for name in names if name != "auto")
        return cls(_distinct(parts), registry if "auto" in names else None)

    def __len__(self) -> int:
        return len(self.parts) + bool(self.auto)

    @property
    def use_summaries(self) -> bool:
        return bool(self.auto) or any(part.component.uses_summaries for part in self.parts)

    def chosen_for(self, data: TuningData, folds: Ints) -> tuple[Part[Combiner], ...]:
        """Return the combiners to fit to some members, with `auto` settled."""
        chosen = [choose_combiner(self.auto, data, folds)] if self.auto else []
        return _distinct([*self.parts, *chosen])


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    #: The pairs to train, by how they were written. Several spellings may mean one.
    by_text: Mapping[str, Pair]
    combiners: Combiners
    segment_feature: Part[Extractor] | None = None
    recipe_name: str | None = None
    seed: int | None = None

    @classmethod
    def of_model(cls, model: Model, encoder: Encoder = None) -> "Plan":
        feature = segment_feature(Registry(), model.recipe, encoder, download=False)
        pairs = {member.pair.name: member.pair for member in model.members}
        return cls(model.recipe, pairs, Combiners((model.fusion.part,)), feature)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return tuple({pair.name: pair for pair in self.by_text.values()}.values())

    @property
    def features(self) -> list[Part[Extractor]]:
        """Everything to extract from each sample."""
        extra = [self.segment_feature] if self.segment_feature else []
        return list(_distinct([*features_of(self.pairs), *extra]))

    def only(self, texts: Iterable[str]) -> "Plan":
        """Return the plan for some of its pairs."""
        return replace(self, by_text={text: self.by_text[text] for text in texts})

    def with_recipe(self, **changes: Any) -> "Plan":
        return replace(self, recipe=msgspec.structs.replace(self.recipe, **changes))

    def require_few_classes(self, count: int, owner: str) -> None:
        parts = [*(pair.classifier for pair in self.pairs), *self.combiners.parts]
        limits = {part.name: part.component.most_classes for part in parts}
        if self.combiners.auto:
            limits["the combiner auto"] = USUAL_CLASSES
        for method in (self.recipe.normalisation, *(self.recipe.study.normalisations or ())):
            limits[method] = USUAL_CLASSES if method == "cohort" else MANY_CLASSES
        if count > (most := min(limits.values())):
            tight = listing((name for name in limits if limits[name] == most), most=3)
            raise DataError(
                f"{owner} has {count:,} classes, and a model with {tight} holds at most {most:,}. "
                "Check the labels, or share them among several models."
            )

    def run(self, kind: str, classes: Sequence[str], splits: Sequence[Split], **more: Any) -> Run:
        """Describe a run of this plan for the store. `more` joins its settings."""
        classifiers = (pair.classifier for pair in self.pairs)
        parts: list[Part[Component]] = [*classifiers, *self.features, *self.combiners.parts]
        settings = {
            "recipe": msgspec.to_builtins(self.recipe),
            "parts": {part.name: part.settings for part in parts},
            **more,
        }
        packages = package_versions(part.entry.package for part in parts)
        return Run(kind, classes, splits, settings, packages, self.recipe_name, self.seed)


def segment_feature(
    registry: Registry, recipe: Recipe, encoder: Encoder, download: bool = True
) -> Part[Extractor] | None:
    if recipe.segments is None:
        return None
    return find_part(registry, "extractor", recipe.segments.feature, encoder, download)


def _distinct(parts: Iterable[Part[Any]]) -> tuple[Part[Any], ...]:
    return tuple({part.name: part for part in parts}.values())
