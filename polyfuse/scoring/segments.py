"""Sliding segments over all of a class's frames (section 5.1.3 of the 1997 paper)."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.frames import Frames
from polyfuse.core.fusion import NO_FOLD


@dataclass(frozen=True)
class Sliding:
    """Segments as their first and last frames, with the fold of each."""

    first: Ints
    last: Ints
    folds: Ints


def slide(frames_per_class: Ints, length: int, folds: int) -> Sliding:
    """Move a window one frame at a time over each class's consecutive frames.

    Folds are contiguous stretches, and a segment that crosses between two has no fold. A class
    too short to fill a segment in every fold gets shorter segments, so that none is dropped.
    """
    parts = []
    for offset, count in zip(frames_per_class.cumsum(), frames_per_class, strict=True):
        size = max(min(length, count // folds), 1)
        first = np.arange(count - size + 1)
        last = first + size - 1
        fold = first * folds // max(count, 1)
        fold[fold != last * folds // max(count, 1)] = NO_FOLD
        parts.append((first + offset - count, last + offset - count, fold))
    return Sliding(*map(np.concatenate, zip(*parts, strict=True)))


def frames_between(values: Floats, times: Floats, since: Floats, until: Floats) -> Frames:
    """Cut a feature into segments by time, so that features of any frame rate line up."""
    return Frames(values, times.searchsorted(since), times.searchsorted(until, side="right"))
