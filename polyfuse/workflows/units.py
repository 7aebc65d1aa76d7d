"""The units that are decided on: recordings, their clips, or sliding segments across them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames, runs_of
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
    #: The samples that are decided on whole, or None if each clip is.
    wholes: Ints | None
    are_voices: bool

    @classmethod
    def of(cls, dataset: Dataset, key: str, clips: Clips, whole: bool, voices: bool) -> "ClipUnits":
        wholes = np.arange(len(dataset)) if whole else None
        return cls(dataset, key, clips, np.arange(len(clips)), wholes, voices)

    def __len__(self) -> int:
        """Count what members score."""
        return len(self.clips)

    def thinned(self, most: int) -> "ClipUnits":
        """Keep at most so many units, evenly spaced."""
        count = len(self.clips if self.wholes is None else self.wholes)
        if count <= most:
            return self
        kept, wholes = np.linspace(0, count - 1, most).astype(np.int64), None
        if self.wholes is not None:
            kept = np.flatnonzero(np.isin(self.clips.owners, wholes := self.wholes[kept]))
        key, clips = key_of(self.key, most, wholes is None), self.clips.take(kept)
        return replace(self, key=key, clips=clips, numbers=self.numbers[kept], wholes=wholes)

    def listed(self) -> UnitList:
        groups, owners = self.dataset.groups(self.are_voices), self.clips.owners
        if self.wholes is None:
            return UnitList("clip", owners, self.clips.starts.round(3), groups[owners])
        starts = np.array([sample.start for sample in self.dataset.samples])
        kind = "row" if self.dataset.is_table else "recording"
        return UnitList(kind, self.wholes, starts[self.wholes], groups[self.wholes])

    def folds(self, count: int) -> Ints:
        speech = self.clips.speech_of(len(self.dataset))
        return np.asarray(deal_folds(self.dataset, speech, count).numbers[self.listed().samples])

    def batches(self, bank: Bank, feature: Part[Extractor], scale: int = 1) -> list[Batch]:
        runs = runs_of(np.cumsum(self.clips.ends - self.clips.starts), bank.batch * scale)
        return [partial(bank.frames, self.dataset, feature, self.numbers[run]) for run in runs]

    def pooled(self, scoring: Scoring) -> Scoring:
        if self.wholes is None:
            return scoring
        owners = self.wholes.searchsorted(self.clips.owners)
        return scoring.pooled(owners, self.clips.speech, len(self.wholes))


@dataclass(frozen=True)
class SegmentUnits:
    """Stretches of a dataset's timeline, which come with their folds."""

    dataset: Dataset
    key: str
    length: int
    since: Floats
    until: Floats
    halves: Ints

    def __len__(self) -> int:
        return len(self.since)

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
        return [partial(frames.take, run) for run in runs_of(frames.starts, _SEGMENT_BATCH * scale)]

    def pooled(self, scoring: Scoring) -> Scoring:
        return scoring


Units = ClipUnits | SegmentUnits


def segment_bounds(dataset: Dataset, times: Floats, length: int, folds: int) -> list[Floats]:
    """Return `since`, `until` and `halves` for sliding segments of frames at these times."""
    labels = dataset.labels(dataset.classes)[(times // SPACING).astype(np.int64)]
    sliding = slide(np.bincount(labels), length, folds)
    return [times[sliding.first], times[sliding.last], sliding.folds]
