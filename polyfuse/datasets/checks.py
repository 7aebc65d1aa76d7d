"""Refuses datasets that would give a wrong or a flattering result, before any work starts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.samples import Dataset, Sample


def require_several_classes(dataset: Dataset) -> None:
    if len(dataset.classes) < 2:
        raise DataError(
            f"{dataset.source} has only one {dataset.nouns.label}, {dataset.classes[0]}. "
            "Add another to tell it from."
        )


def require_known_classes(dataset: Dataset, classes: Sequence[str]) -> None:
    if unknown := sorted(set(dataset.classes) - set(classes)):
        raise DataError(
            f"{dataset.source} has names that are not in the training data: {listing(unknown)}. "
            "Train on them too, or leave them out."
        )


def require_every_class(dataset: Dataset, classes: Sequence[str]) -> None:
    if absent := sorted(set(classes) - set(dataset.classes)):
        raise DataError(
            f"The tuning data in {dataset.source} has no samples of {listing(absent)}. "
            "Add some, or train without tuning data."
        )


def require_other_classes(dataset: Dataset, classes: Sequence[str], role: str) -> None:
    if known := sorted(set(dataset.classes) & set(classes)):
        raise DataError(
            f"The {role} in {dataset.source} include enrolled {dataset.nouns.labels}: "
            f"{listing(known)}. Leave them out, or rename them if they are not the same."
        )


def require_one_label_each(dataset: Dataset) -> None:
    """Refuse the same content under two labels. Turns in a conversation may overlap a little."""
    readable = (sample for sample in dataset.samples if sample.identity)
    in_order = sorted(readable, key=lambda s: (s.identity, s.start))
    tracks = (
        [s for s in in_order if s.channel in (None, channel)]
        for channel in dict.fromkeys(s.channel for s in in_order)
    )
    for a, b in chain.from_iterable(map(pairwise, tracks)):
        shorter = min((s.end or math.inf) - s.start for s in (a, b))
        if a.identity == b.identity and a.label != b.label and _overlap(a, b) >= 0.9 * shorter:
            raise DataError(
                f"{a.name} ({a.label}) and {b.name} ({b.label}) are the same "
                f"{dataset.nouns.sample}. Remove the one with the wrong {dataset.nouns.label}."
            )


class Copies:
    """Finds, among some samples, those that hold some of the same content as another."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._by_hash = defaultdict(list)
        for sample in samples:
            for key in filter(None, (sample.digest, sample.content)):
                self._by_hash[key].append(sample)

    def of(self, sample: Sample) -> Sample | None:
        """Return the first of them."""
        alike = (s for key in (sample.digest, sample.content) for s in self._by_hash.get(key, ()))
        return next((other for other in alike if _overlap(sample, other) > 0), None)


def first_shared(ours: Iterable[Sample], theirs: Iterable[Sample]) -> tuple[Sample, Sample] | None:
    """Return two samples, one from each side, that hold some of the same content."""
    copies = Copies(theirs)
    return next(((sample, copy) for sample in ours if (copy := copies.of(sample))), None)


def _overlap(a: Sample, b: Sample) -> float:
    """Return the seconds that two samples of a file share. A mix shares with every channel."""
    if a.channel and b.channel and a.channel != b.channel:
        return 0
    return min(a.end or math.inf, b.end or math.inf) - max(a.start, b.start)
