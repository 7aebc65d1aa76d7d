"""Splits each class's samples into folds that are as unlike each other as the data allows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.errors import DataError
from polyfuse.datasets.samples import Dataset, Sample

_WAYS: dict[str, Callable[[Sample], Hashable]] = {
    "session": lambda sample: sample.session,
    "recording": lambda sample: (sample.digest, sample.channel),
    "stretches of time": lambda sample: (sample.digest, sample.channel, sample.start),
}
# Whichever fold is held out, this share of a class's speech must remain, or this many seconds.
_LEAST_SHARE = 0.3
_ENOUGH_SECONDS = 10


@dataclass(frozen=True)
class Folds:
    """Each sample's fold, and how many classes were split in each way."""

    numbers: Ints
    ways: Counter[str]
    #: What to call the classes.
    labels: str

    def __str__(self) -> str:
        if len(self.ways) == 1:
            return f"by {next(iter(self.ways))}"
        return ", ".join(f"by {way} for {n} of the {self.labels}" for way, n in self.ways.items())


def numbered(keys: Sequence[Hashable]) -> Ints:
    """Number the distinct keys as they first appear."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys])


def session_folds(dataset: Dataset, seconds: Floats, count: int) -> Folds:
    """Split each class by session, else by recording, else by time, given each sample's speech."""
    numbers, ways, dealt = [], Counter[str](), 0
    for samples, own in _by_class(dataset, seconds):
        way, folds, _ = _split(samples, own, count)
        # Each class carries on where the last stopped, so that small classes fill all folds.
        numbers.append((dealt + folds) % count)
        dealt += folds.max() + 1
        ways[way.replace("recording", dataset.nouns.sample)] += 1
    return Folds(np.concatenate(numbers), ways, dataset.nouns.labels)


def cut_to_split(dataset: Dataset, seconds: Floats, bounds: Floats, count: int) -> Dataset:
    """Cut up the longest sample of each class that could not be split well otherwise.

    `bounds` has the times at which each sample's speech begins and ends.
    """
    longest = set()
    for samples, own in _by_class(dataset, seconds):
        if own.any() and not _split(samples, own, count)[2]:
            longest.add(samples[own.argmax()])
    both = zip(dataset.samples, bounds, strict=True)
    cut = (_stretches(s, times, count) if s in longest else [s] for s, times in both)
    return replace(dataset, samples=tuple(sample for samples in cut for sample in samples))


def group_folds(dataset: Dataset, groups: Ints, count: int) -> Folds:
    """Deal whole groups out in turn, by their first class, so that every fold gets every class."""
    way = "row" if groups.max() + 1 == len(groups) else "group"
    if not groups.any():
        raise DataError(f"All rows of {dataset.source} are one group, so none can be held out.")
    return Folds(groups % count, Counter([way]), dataset.nouns.labels)


def _by_class(dataset: Dataset, seconds: Floats) -> Iterator[tuple[list[Sample], Floats]]:
    for _, group in groupby(range(len(dataset)), key=lambda at: dataset.samples[at].label):
        places = list(group)
        yield [dataset.samples[at] for at in places], seconds[places]


def _split(samples: list[Sample], seconds: Floats, count: int) -> tuple[str, Ints, bool]:
    """Return the first way that leaves enough speech, else the last, and whether it does."""
    for way, key in _WAYS.items():
        folds = _in_runs([key(sample) for sample in samples], count)
        remaining = seconds.sum() - np.bincount(folds, seconds).max()
        if remaining > min(_LEAST_SHARE * seconds.sum(), _ENOUGH_SECONDS):
            return way, folds, True
    return way, folds, False


def _in_runs(keys: Sequence[Hashable], count: int) -> Ints:
    places = numbered(keys)
    distinct = places.max() + 1
    return np.asarray(places * min(count, distinct) // distinct)


def _stretches(sample: Sample, times: Floats, count: int) -> list[Sample]:
    bounds = np.linspace(times[0], times[1], count + 1).round(3).tolist()
    return [replace(sample, start=start, end=end) for start, end in pairwise(bounds)]
