"""Splits each class's samples into folds that are as unlike each other as the data allows."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from polyfuse.audio.decoding import Recording
from polyfuse.core.arrays import Ints
from polyfuse.datasets.samples import Dataset, Sample


@dataclass(frozen=True)
class Folds:
    """Each sample's fold, and how many classes were split in each way."""

    numbers: Ints
    ways: Counter[str]

    def __str__(self) -> str:
        if len(self.ways) == 1:
            return f"by {next(iter(self.ways))}"
        return ", ".join(
            f"by {way} for {count} of the speakers" for way, count in self.ways.items()
        )


def deal_folds(dataset: Dataset, count: int) -> Folds:
    """Split each class by session, else by recording, else by stretches of its one recording."""
    numbers: list[int] = []
    ways: Counter[str] = Counter()
    dealt = 0
    for _, samples in groupby(dataset.samples, key=lambda sample: sample.label):
        way, keys = _finest_needed(list(samples))
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        used = min(count, len(places))
        # Each class carries on where the last stopped, so that small classes fill all folds.
        numbers += [(dealt + places[key] * used // len(places)) % count for key in keys]
        dealt += used
        ways[way] += 1
    return Folds(np.array(numbers), ways)


def cut_lone_recordings(dataset: Dataset, count: int) -> Dataset:
    """Cut the sample of each class that has only one into `count` stretches."""
    sizes = Counter(sample.label for sample in dataset.samples)
    cut = (_stretches(s, count) if sizes[s.label] == 1 else [s] for s in dataset.samples)
    return replace(dataset, samples=tuple(sample for samples in cut for sample in samples))


def _finest_needed(samples: list[Sample]) -> tuple[str, list[object]]:
    if len({sample.session for sample in samples}) > 1:
        return "session", [sample.session for sample in samples]
    if len({sample.digest for sample in samples}) > 1:
        return "recording", [sample.digest for sample in samples]
    return "stretches of time", [sample.start for sample in samples]


def _stretches(sample: Sample, count: int) -> list[Sample]:
    end = Recording(sample.path).seconds() if sample.end is None else sample.end
    bounds = np.linspace(sample.start, end, count + 1).tolist()
    return [replace(sample, start=start, end=stop) for start, stop in pairwise(bounds)]
