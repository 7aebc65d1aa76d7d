"""Makes more voices of the training speakers, by playing them at other speeds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice

from polyfuse.datasets.samples import Dataset

# From this many speakers up, their own voices make a better background than copies do.
_ENOUGH_SPEAKERS = 16
_MOST_RECORDINGS = 48
_MOST_SECONDS = 30


def copies_at_speeds(dataset: Dataset, speeds: Sequence[float]) -> Dataset | None:
    """Return the start of some recordings of each speaker, at every speed."""
    if len(dataset.classes) >= _ENOUGH_SPEAKERS:
        return None
    each = _MOST_RECORDINGS // len(dataset.classes)
    by_class = groupby(dataset.samples, key=lambda sample: sample.label)
    chosen = [s for _, own in by_class for s in islice(own, each)]
    short = [replace(s, end=min(s.end or math.inf, s.start + _MOST_SECONDS)) for s in chosen]
    copies = tuple(replace(sample, speed=speed) for speed in speeds for sample in short)
    return replace(dataset, samples=copies) if copies else None
