"""The units that are decided on: recordings, their clips, or sliding segments across them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.keys import key_of
from polyfuse.core.parts import Part
from polyfuse.core.scoring import Scoring
from polyfuse.core.segments import frames_between, slide
from polyfuse.datasets.folds import deal_folds
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.runs import UnitList
from polyfuse.workflows.bank import SPACING, Clips, FeatureBank
from polyfuse.workflows.rows import RowBank

Bank = FeatureBank | RowBank
#: Fetches the frames of some consecutive units: one scoring task.
Batch = Callable[[], Frames]

_SEGMENT_BATCH = 20_000


@dataclass(frozen=True)
class ClipUnits:
    """Clips are what members score. A recording's score is the mean over its clips."""

    dataset: Dataset
    #: A hash of what members are given to score.
    key: str
    clips: Clips
    #: Their numbers among all of the dataset's clips.
    numbers: Ints
    whole: bool
    are_voices: bool

    @classmethod
    def of(cls, dataset: Dataset, key: str, clips: Clips, whole: bool, voices: bool) -> "ClipUnits":
        return cls(dataset, key, clips, np.arange(len(clips)), whole, voices)

    def thinned(self, most: int) -> "ClipUnits":
        """Keep at most so many clips, evenly spaced."""
        if len(self.clips) <= most:
            return self
        kept = np.linspace(0, len(self.clips) - 1, most).astype(np.int64)
        clips, numbers = self.clips.take(kept), self.numbers[kept]
        return replace(self, key=key_of(self.key, most), clips=clips, numbers=numbers)

    def listed(self) -> UnitList:
        groups, owners = self.dataset.groups(self.are_voices), self.clips.owners
        if not self.whole:
            return UnitList("clip", owners, self.clips.starts.round(3), groups[owners])
        starts = np.array([sample.start for sample in self.dataset.samples])
        kind = "row" if self.dataset.is_table else "recording"
        return UnitList(kind, np.arange(len(self.dataset)), starts, groups)

    def folds(self, count: int) -> Ints:
        speech = self.clips.speech_of(len(self.dataset))
        return np.asarray(deal_folds(self.dataset, speech, count).numbers[self.listed().samples])

    def batches(self, bank: Bank, feature: Part[Extractor], scale: int = 1) -> list[Batch]:
        ends = np.cumsum(self.clips.ends - self.clips.starts)
        runs = np.split(self.numbers, np.flatnonzero(np.diff(ends // (bank.batch * scale))) + 1)
        return [partial(bank.frames, self.dataset, feature, run) for run in runs]

    def pooled(self, scoring: Scoring) -> Scoring:
        clips = self.clips
        return (
            scoring.pooled(clips.owners, clips.speech, len(self.dataset)) if self.whole else scoring
        )


@dataclass(frozen=True)
class SegmentUnits:
    """Stretches of a dataset's timeline, which come with their folds."""

    dataset: Dataset
    key: str
    length: int
    since: Floats
    until: Floats
    halves: Ints

    def listed(self) -> UnitList:
        samples = (self.since // SPACING).astype(np.int64)
        groups = self.dataset.groups(are_voices=True)[samples]
        return UnitList("segment", samples, (self.since % SPACING).round(3), groups, self.length)

    def folds(self, count: int) -> Ints:
        return self.halves

    def batches(self, bank: Bank, feature: Part[Extractor], scale: int = 1) -> list[Batch]:
        assert isinstance(bank, FeatureBank)
        values, times = bank.frames(self.dataset, feature).values, bank.times(self.dataset, feature)
        frames = frames_between(values, times, self.since, self.until)
        return [partial(frames.take, run) for run in frames.runs(_SEGMENT_BATCH * scale)]

    def pooled(self, scoring: Scoring) -> Scoring:
        return scoring


Units = ClipUnits | SegmentUnits


def segment_bounds(dataset: Dataset, times: Floats, length: int, folds: int) -> list[Floats]:
    """Return `since`, `until` and `halves` for sliding segments of frames at these times."""
    labels = dataset.labels(dataset.classes)[(times // SPACING).astype(np.int64)]
    sliding = slide(np.bincount(labels), length, folds)
    return [times[sliding.first], times[sliding.last], sliding.folds]
