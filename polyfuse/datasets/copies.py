"""Makes more voices of the training speakers, by playing them at other speeds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice

from polyfuse.datasets.samples import Dataset

# Copies matter when speakers are few, so their cost need not grow with the corpus.
_MOST_RECORDINGS = 48
_MOST_SECONDS = 30


def copies_at_speeds(dataset: Dataset, speeds: Sequence[float]) -> Dataset | None:
    """Return the start of some recordings of each speaker, at every speed."""
    each = max(_MOST_RECORDINGS // len(dataset.classes), 1)
    by_class = groupby(dataset.samples, key=lambda sample: sample.label)
    chosen = [s for _, own in islice(by_class, _MOST_RECORDINGS) for s in islice(own, each)]
    short = [replace(s, end=min(s.end or math.inf, s.start + _MOST_SECONDS)) for s in chosen]
    copies = tuple(replace(sample, speed=speed) for speed in speeds for sample in short)
    return Dataset(dataset.source, copies) if copies else None
