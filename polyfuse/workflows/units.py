"""The units that are decided on: recordings, their clips, or sliding segments across them."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part
from polyfuse.core.scoring import Scoring
from polyfuse.core.segments import frames_between, slide
from polyfuse.datasets.folds import deal_folds
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.runs import UnitList
from polyfuse.workflows.bank import SPACING, Clips, FeatureBank
from polyfuse.workflows.rows import RowBank

Bank = FeatureBank | RowBank


@dataclass(frozen=True)
class ClipUnits:
    """Clips are what members score. A recording's score is the mean over its clips."""

    dataset: Dataset
    #: A hash of what members are given to score.
    key: str
    clips: Clips
    whole: bool
    are_voices: bool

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

    def frames(self, bank: Bank, feature: Part[Extractor]) -> Frames:
        return bank.frames(self.dataset, feature)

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

    def frames(self, bank: Bank, feature: Part[Extractor]) -> Frames:
        assert isinstance(bank, FeatureBank)
        values, times = bank.frames(self.dataset, feature).values, bank.times(self.dataset, feature)
        return frames_between(values, times, self.since, self.until)

    def pooled(self, scoring: Scoring) -> Scoring:
        return scoring


Units = ClipUnits | SegmentUnits


def segment_bounds(dataset: Dataset, times: Floats, length: int, folds: int) -> list[Floats]:
    """Return `since`, `until` and `halves` for sliding segments of frames at these times."""
    labels = dataset.labels(dataset.classes)[(times // SPACING).astype(np.int64)]
    sliding = slide(np.bincount(labels), length, folds)
    return [times[sliding.first], times[sliding.last], sliding.folds]
