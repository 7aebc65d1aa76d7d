"""Cases are what a labelled dataset is measured on: whole samples, their clips, or segments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames, runs_of
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.keys import key_of
from polyfuse.core.parts import Part
from polyfuse.core.scoring import Scoring
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.feature_cache import FeatureCache
from polyfuse.extraction.inventory import Inventory
from polyfuse.extraction.kind import InputKind
from polyfuse.extraction.units import Units
from polyfuse.scoring.segments import frames_between, slide
from polyfuse.storage.runs import CaseList

#: Fetches the frames for one scoring task.
Fetch = Callable[[], Frames]

# A dataset's samples lie end to end on one timeline, this many seconds apart, so that a segment
# is just two times whatever samples and features it covers.
_SPACING = 2.0**20
_SEGMENTS_A_TASK = 20_000


@dataclass(frozen=True)
class UnitCases:
    """Members score units, and a case's score is the mean over its units."""

    dataset: Dataset
    #: A hash of what members are given to score.
    key: str
    listed: CaseList
    units: Units
    #: Each unit's number among all of the dataset's, and its case.
    numbers: Ints
    cases: Ints

    @classmethod
    def of(cls, kind: InputKind, dataset: Dataset, found: Inventory, by_clip: bool) -> "UnitCases":
        """A sample that could not be read is one case, with no units."""
        units, numbers = found.units, np.arange(len(found.units))
        starts = np.array([sample.start for sample in dataset.samples])
        if by_clip:
            failed = np.array(list(found.errors), dtype=np.int64)
            samples = np.append(units.owners, failed)
            starts = np.append(units.column("start").round(3), starts[failed])
        else:
            samples = np.arange(len(dataset))
        name = "clip" if by_clip else kind.stored_as
        listed = CaseList(name, samples, starts, kind.groups(dataset)[samples])
        cases = numbers if by_clip else units.owners
        return cls(dataset, kind.key_for(dataset), listed, units, numbers, cases)

    def __len__(self) -> int:
        """Count what members score."""
        return len(self.units)

    def thinned(self, most: int) -> "UnitCases":
        """Keep at most so many cases, evenly spaced."""
        if (count := len(self.listed.samples)) <= most:
            return self
        cases = np.linspace(0, count - 1, most).astype(np.int64)
        kept = np.flatnonzero(np.isin(self.cases, cases))
        return replace(
            self,
            key=key_of(self.key, most, self.listed.kind),
            listed=self.listed.take(cases),
            units=self.units.take(kept),
            numbers=self.numbers[kept],
            cases=cases.searchsorted(self.cases[kept]),
        )

    def folds(self, kind: InputKind, count: int) -> Ints:
        return np.asarray(kind.folds(self.dataset, self.units, count).numbers[self.listed.samples])

    def fetches(self, features: FeatureCache, feature: Part[Extractor], scale: int) -> list[Fetch]:
        runs = runs_of(np.cumsum(features.kind.task_sizes(self.units)), scale)
        return [partial(features.frames, self.dataset, feature, self.numbers[run]) for run in runs]

    def pooled(self, scoring: Scoring) -> Scoring:
        return scoring.pooled(self.cases, self.units.weights, len(self.listed.samples))


@dataclass(frozen=True)
class SegmentCases:
    """Sliding stretches of a dataset's timeline, which come with their folds."""

    dataset: Dataset
    key: str
    listed: CaseList
    since: Floats
    until: Floats
    own_folds: Ints

    @classmethod
    def of(
        cls,
        features: FeatureCache,
        dataset: Dataset,
        feature: Part[Extractor],
        length: int,
        folds: int,
    ) -> "SegmentCases":
        """Make segments of `length` frames of a feature, and empty ones for unreadable samples."""
        key = key_of("segments", features.kind.key_for(dataset), feature.key, length, folds)
        if (bounds := features.cache.get([key]).get(key)) is None:
            features.extract([dataset])
            times = _timeline(features, dataset, feature)
            labels = dataset.labels(dataset.classes)[(times // _SPACING).astype(np.int64)]
            sliding = slide(np.bincount(labels), length, folds)
            bounds = [times[sliding.first], times[sliding.last], sliding.folds]
            if failed := sorted(features.inventory(dataset).errors):
                each = max(round(len(sliding.first) / (len(dataset) - len(failed))), 1)
                bounds = _with_empty_segments(bounds, np.repeat(failed, each))
            else:
                features.cache.put_later("segments", dataset.classes, key, bounds)
        samples = (bounds[0] // _SPACING).astype(np.int64)
        groups = features.kind.groups(dataset)[samples]
        listed = CaseList("segment", samples, (bounds[0] % _SPACING).round(3), groups, length)
        return cls(dataset, key, listed, *bounds)

    def __len__(self) -> int:
        return len(self.since)

    def thinned(self, most: int) -> "SegmentCases":
        return self  # Each frame is scored once, however many segments share it.

    def folds(self, kind: InputKind, count: int) -> Ints:
        return self.own_folds

    def fetches(self, features: FeatureCache, feature: Part[Extractor], scale: int) -> list[Fetch]:
        values = features.frames(self.dataset, feature).values
        times = _timeline(features, self.dataset, feature)
        frames = frames_between(values, times, self.since, self.until)
        runs = runs_of(frames.starts, _SEGMENTS_A_TASK * scale)
        return [partial(frames.take, run) for run in runs]

    def pooled(self, scoring: Scoring) -> Scoring:
        return scoring


Cases = UnitCases | SegmentCases


def _with_empty_segments(bounds: list[Floats], samples: Ints) -> list[Floats]:
    """Add a segment at the start of each of some samples, which have no frames."""
    starts = samples * _SPACING
    places = bounds[0].searchsorted(starts)
    added = starts, starts, np.full(len(starts), NO_FOLD)
    return [np.insert(column, places, new) for column, new in zip(bounds, added, strict=True)]


def _timeline(features: FeatureCache, dataset: Dataset, feature: Part[Extractor]) -> Floats:
    owners = np.repeat(features.units(dataset).owners, features.counts(dataset, feature))
    return np.asarray(features.times(dataset, feature) + owners * _SPACING)
