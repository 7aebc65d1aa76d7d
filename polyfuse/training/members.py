"""Fits the members that the store does not already hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polyfuse.core.frames import TrainingData
from polyfuse.core.keys import key_of
from polyfuse.core.members import Member
from polyfuse.core.parts import Pair
from polyfuse.datasets.copies import copies_at_speeds
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.feature_cache import FeatureCache
from polyfuse.extraction.kind import InputKind
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.model_format import fitted_state, restore_fit
from polyfuse.training.corpus import Corpus
from polyfuse.training.plan import Plan

# Past this many frames, copies for other processes would take gigabytes. Threads share one.
_MOST_TO_COPY = 1_000_000


def fit_members(
    work: Workspace, plan: Plan, corpus: Corpus, parts: Sequence[Dataset]
) -> list[list[Member]]:
    """Return a member for each of the plan's pairs, fitted to each part of the training data."""
    rounds = [_fits(work.kind, plan, corpus, part) for part in parts]
    states = work.cache.get(key for fits in rounds for key, _ in fits)
    missing = {key: fit for fits in rounds for key, fit in fits if key not in states}
    work.features.extract(dataset for fit in missing.values() for dataset in fit.datasets())
    frames = max((fit.counted_frames(work.features) for fit in missing.values()), default=0)
    done = work.workers.map(
        fitted_state,
        ((fit.pair, fit.data(work.features)) for fit in missing.values()),
        "Training members",
        count=len(missing),
        here=len(corpus.train) < work.kind.few_samples or frames > _MOST_TO_COPY,
    )
    for (key, fit), state in zip(missing.items(), done, strict=True):
        states[key] = state
        work.cache.put("member", [c for each in fit.datasets() for c in each.classes], key, state)
    return [[fit.member(states[key]) for key, fit in fits] for fits in rounds]


def member_keys(work: Workspace, plan: Plan, corpus: Corpus) -> list[str]:
    """Return hashes of all that shapes each member's scores."""
    fits = _fits(work.kind, plan, corpus, corpus.train)
    return [key_of(key, fit.pair.classifier.key) for key, fit in fits]


@dataclass(frozen=True)
class _Fit:
    """All that one member learns from. Every field is part of its key."""

    pair: Pair
    dataset: Dataset
    #: Other voices, by the name that `TrainingData` has for them.
    others: Mapping[str, Dataset]
    seed: int
    frames_per_class: int

    def hashed(self, kind: InputKind) -> str:
        classifier = self.pair.classifier
        pair = classifier.key_without(classifier.component.scoring_settings), self.pair.feature.key
        return key_of(kind.key, vars(self) | {"pair": pair})

    def datasets(self) -> list[Dataset]:
        return [self.dataset, *self.others.values()]

    def counted_frames(self, features: FeatureCache) -> int:
        """Count the frames, and refuse a class that has too few."""
        classes = self.dataset.classes
        feature = self.pair.feature
        labels = self.dataset.labels(classes)[features.units(self.dataset).owners]
        totals = np.bincount(labels, features.counts(self.dataset, feature), len(classes))
        counts = totals.clip(max=self.frames_per_class).astype(int).tolist()
        by_class = dict(zip(classes, counts, strict=True))
        features.kind.require_enough_frames(self.pair, by_class, self.dataset.source)
        others = (features.counts(each, feature).sum() for each in self.others.values())
        return int(sum(counts) + sum(others))

    def data(self, features: FeatureCache) -> TrainingData:
        others: dict[str, Any] = {r: self._data_of(features, d) for r, d in self.others.items()}
        return replace(self._data_of(features, self.dataset), **others)

    def member(self, state: Any) -> Member:
        return Member(self.pair, restore_fit(self.pair.classifier, state), self.dataset.classes)

    def _data_of(self, features: FeatureCache, dataset: Dataset) -> TrainingData:
        voices, labels = dataset.voices()
        data = TrainingData(
            features.frames(dataset, self.pair.feature),
            labels[features.units(dataset).owners],
            voices,
            self.seed,
            columns=self.pair.feature.settings.get("columns", ()),
        )
        return data.capped(self.frames_per_class)


def _fits(kind: InputKind, plan: Plan, corpus: Corpus, part: Dataset) -> list[tuple[str, _Fit]]:
    others = _others(corpus, part, plan.recipe.speeds)
    fits = [
        _Fit(
            pair,
            part,
            others if pair.classifier.component.uses_background else {},
            plan.seed or 0,
            plan.recipe.frames_per_class,
        )
        for pair in plan.pairs
    ]
    return [(fit.hashed(kind), fit) for fit in fits]


def _others(corpus: Corpus, part: Dataset, speeds: Sequence[float]) -> dict[str, Dataset]:
    if corpus.background:
        return {"background": corpus.background}
    copies = copies_at_speeds(corpus.train, speeds)
    return {"copies": copies.of_classes(set(part.classes))} if copies else {}
