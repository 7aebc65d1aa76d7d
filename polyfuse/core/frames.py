"""Features of many samples, held as one array."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Floats, Ints

# Frames scored at once: small enough for the work to stay in the processor's cache.
_BLOCK = 512


class TimedFrames(NamedTuple):
    """One sample's frames x dimensions, with the centre of each frame in seconds."""

    values: Floats
    times: Floats


@dataclass(frozen=True)
class Frames:
    """A batch of samples: sample i is `values[starts[i]:stops[i]]`.

    Samples are in order, and overlap when they are sliding segments.
    """

    values: Floats
    starts: Ints
    stops: Ints

    @classmethod
    def stack(cls, samples: Sequence[Floats]) -> "Frames":
        """Join samples, each frames x dimensions."""
        counts = np.array([len(sample) for sample in samples], dtype=np.int64)
        filled = [sample for sample in samples if len(sample)] or [np.zeros((0, 0))]
        stops = counts.cumsum()
        return cls(np.concatenate(filled, dtype=np.float32), stops - counts, stops)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Floats]:
        return (self.values[a:b] for a, b in zip(self.starts, self.stops, strict=True))

    @property
    def counts(self) -> Ints:
        """The number of frames in each sample."""
        counts: Ints = self.stops - self.starts
        return counts

    def picked(self, samples: Ints) -> "Frames":
        """Copy some of the samples, so that `values` holds their frames and no others."""
        return Frames.stack([self.values[self.starts[at] : self.stops[at]] for at in samples])

    def take(self, samples: Ints) -> "Frames":
        """Return some of the samples, which must be in order, without copying frames."""
        starts, stops = self.starts[samples], self.stops[samples]
        first, last = (starts[0], stops.max()) if len(starts) else (0, 0)
        return Frames(self.values[first:last], starts - first, stops - first)

    def means(self, of: Callable[[Floats], Floats] = lambda block: block) -> Floats:
        """Average `of(frames)` over each sample, computing it once a frame. Empty gives NaN."""
        if not len(self.values):
            return np.full((len(self), 0), np.nan)
        blocks = range(0, len(self.values), _BLOCK)
        cuts = np.unique(np.concatenate([self.starts, self.stops, blocks, [len(self.values)]]))
        pieces = np.concatenate([self._piece_sums(of, start, cuts) for start in blocks])
        sums = _range_sums(pieces, cuts.searchsorted(self.starts), cuts.searchsorted(self.stops))
        means: Floats = sums / np.where(self.counts > 0, self.counts, np.nan)[:, None]
        return means

    def _piece_sums(self, of: Callable[[Floats], Floats], start: int, cuts: Ints) -> Floats:
        block = self.values[start : start + _BLOCK]
        first, last = cuts.searchsorted([start, start + len(block)])
        return np.add.reduceat(of(block), cuts[first:last] - start, dtype=np.float64)


def runs_of(places: Floats, length: int) -> list[Ints]:
    """Number some items, in consecutive runs whose rising `places` span about `length`."""
    return np.split(np.arange(len(places)), np.flatnonzero(np.diff(places // length)) + 1)


def _range_sums(rows: Floats, first: Ints, last: Ints) -> Floats:
    zero = np.zeros((1, rows.shape[1]))
    if (first[1:] < last[:-1]).any():
        running = np.concatenate([zero, rows.cumsum(axis=0)])
        sums: Floats = running[last] - running[first]
        return sums
    # Running sums would let one sample's huge values blur the samples after it.
    bounds = np.column_stack([first, last]).ravel()
    return np.add.reduceat(np.concatenate([rows, zero]), bounds)[::2]


@dataclass(frozen=True)
class TrainingData:
    """What a classifier learns from. `labels` has an index into `classes` for each sample.

    For classifiers that use background data, `background` has the user's other speakers. If there
    are none, `copies` may have the training speakers at other speeds, as classes of their own.
    """

    frames: Frames
    labels: Ints
    classes: tuple[str, ...]
    seed: int = 0
    background: "TrainingData | None" = None
    copies: "TrainingData | None" = None
    #: The name of each dimension, if the feature is a table.
    columns: tuple[str, ...] = ()

    @property
    def frame_labels(self) -> Ints:
        """The class of each row of `frames.values`."""
        return np.repeat(self.labels, self.frames.counts)

    def by_class(self) -> list[Floats]:
        """Return each class's frames x dimensions."""
        labels = self.frame_labels
        values = self.frames.values
        if (np.diff(self.labels) < 0).any():
            values = values[labels.argsort(kind="stable")]
        return np.split(values, np.bincount(labels, minlength=len(self.classes)).cumsum()[:-1])

    def rng(self) -> np.random.Generator:
        """Return a fresh generator, seeded by the run."""
        return np.random.default_rng(self.seed)

    def take(self, samples: Ints) -> "TrainingData":
        return replace(self, frames=self.frames.picked(samples), labels=self.labels[samples])

    def capped(self, most: int) -> "TrainingData":
        """Keep a seeded subsample of at most so many frames a class, and drop empty samples."""
        labels = self.frame_labels
        keep = np.ones(len(labels), dtype=bool)
        for label in np.flatnonzero(np.bincount(labels) > most):
            keep[self.rng().permutation(np.flatnonzero(labels == label))[most:]] = False
        before = np.concatenate([[0], keep.cumsum()])
        starts, stops = before[self.frames.starts], before[self.frames.stops]
        filled = stops > starts
        values = self.frames.values if keep.all() else self.frames.values[keep]
        frames = Frames(values, starts[filled], stops[filled])
        return replace(self, frames=frames, labels=self.labels[filled])
