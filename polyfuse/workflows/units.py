"""The units that are decided on: whole recordings, or sliding segments across them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames, TimedFrames
from polyfuse.core.keys import key_of
from polyfuse.core.parts import Part
from polyfuse.core.segments import frames_between, slide
from polyfuse.datasets.folds import deal_folds
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.runs import UnitList
from polyfuse.workflows.extraction import stack

# A dataset's samples lie end to end on one timeline, this many seconds apart, so that a segment
# is just two times whatever recordings and features it covers.
_SPACING = 2.0**20


@dataclass(frozen=True)
class Units:
    """Stretches of a dataset's timeline, each with its fold."""

    dataset: Dataset
    kind: str
    key: str
    since: Floats
    until: Floats
    folds: Ints

    @classmethod
    def recordings(cls, dataset: Dataset, folds: int) -> "Units":
        origins = np.arange(len(dataset)) * _SPACING
        since = origins + [sample.start for sample in dataset.samples]
        key = key_of("recordings", dataset.fingerprint)
        numbers = deal_folds(dataset, folds).numbers
        return cls(dataset, "recording", key, since, origins + _SPACING - 1, numbers)

    @property
    def samples(self) -> Ints:
        """The sample in which each unit starts."""
        return (self.since // _SPACING).astype(np.int64)

    def listed(self) -> UnitList:
        return UnitList(self.kind, self.samples, (self.since % _SPACING).round(3))

    def cut(self, feature: Part[Extractor], samples: Sequence[TimedFrames]) -> Frames:
        """Return a feature of every unit, given that feature of every sample."""
        frames = stack(feature, samples)
        if self.kind == "recording":
            return frames
        return frames_between(frames.values, _timeline(samples), self.since, self.until)


def segment_bounds(
    dataset: Dataset, samples: Sequence[TimedFrames], length: int, folds: int
) -> list[Floats]:
    """Return `since`, `until` and `folds` for sliding segments of a feature's frames."""
    counts = [len(each.times) for each in samples]
    per_class = np.bincount(dataset.labels(dataset.classes), weights=counts).astype(np.int64)
    sliding, times = slide(per_class, length, folds), _timeline(samples)
    return [times[sliding.first], times[sliding.last], sliding.folds]


def _timeline(samples: Sequence[TimedFrames]) -> Floats:
    return np.concatenate([each.times + at * _SPACING for at, each in enumerate(samples)])
