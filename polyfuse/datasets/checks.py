"""Refuses datasets that would give a wrong or a flattering result, before any work starts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.labels import require_clear_labels
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.datasets.shared_rows import first_copied


def require_several_classes(dataset: Dataset) -> None:
    """Refuse training data with one class, or with labels that may be no class."""
    if dataset.is_table:
        require_clear_labels(dataset.samples[0].path, (s.label for s in dataset.samples))
    if len(dataset.classes) < 2:
        raise DataError(
            f"{dataset.source} has only one {dataset.noun}, {dataset.classes[0]}. "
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
        what = "classes" if dataset.is_table else "speakers"
        others = "classes" if dataset.is_table else "people"
        raise DataError(
            f"The {role.replace('speakers', what)} in {dataset.source} include enrolled {what}: "
            f"{listing(known)}. Leave them out, or rename them if they are other {others}."
        )


def require_one_label_each(dataset: Dataset) -> None:
    """Refuse the same audio under two speakers. Turns in a conversation may overlap a little."""
    in_order = sorted(dataset.samples, key=lambda s: (s.digest, s.start))
    tracks = (
        [s for s in in_order if s.channel in (None, channel)]
        for channel in dict.fromkeys(s.channel for s in in_order)
    )
    for a, b in chain.from_iterable(map(pairwise, tracks)):
        shorter = min((s.end or math.inf) - s.start for s in (a, b))
        if a.digest == b.digest and a.label != b.label and _overlap(a, b) >= 0.9 * shorter:
            raise DataError(
                f"{a.name} ({a.label}) and {b.name} ({b.label}) are the same recording. "
                "Remove the one with the wrong speaker."
            )


def first_shared(ours: Iterable[Sample], theirs: Iterable[Sample]) -> tuple[Sample, Sample] | None:
    """Return two samples, one from each side, that hold some of the same audio or the same row."""
    ours, theirs = list(ours), list(theirs)
    if ours and ours[0].table is not None:
        if copy := first_copied(ours, [sample for sample in theirs if sample.content]):
            return copy
        theirs = [sample for sample in theirs if not sample.content]  # Those of older stores.
    by_hash = defaultdict(list)
    for sample in theirs:
        for key in filter(None, (sample.digest, sample.content)):
            by_hash[key].append(sample)
    pairs = ((a, b) for a in ours for key in (a.digest, a.content) for b in by_hash.get(key, ()))
    return next(((a, b) for a, b in pairs if _overlap(a, b) > 0), None)


def require_unseen(dataset: Dataset, seen: Iterable[Sample], role: str) -> None:
    """Refuse audio or rows that already played another role, even under a new name."""
    if shared := first_shared(dataset.samples, seen):
        ours, theirs = (sample.name for sample in shared)
        also = "" if ours == theirs else f", as {theirs}"
        raise DataError(
            f"{ours} is also in the {role} data{also}, which would flatter the results. "
            "Leave it out of one."
        )


def _overlap(a: Sample, b: Sample) -> float:
    """Return the seconds that two samples of a file share. A mix shares with every channel."""
    if a.channel and b.channel and a.channel != b.channel:
        return 0
    return min(a.end or math.inf, b.end or math.inf) - max(a.start, b.start)
