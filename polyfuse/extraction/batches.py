"""Shares files out among the workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import TypeAlias

import numpy as np

from polyfuse.core.errors import DataError
from polyfuse.core.keys import file_digest
from polyfuse.datasets.samples import Sample
from polyfuse.extraction.kind import Pass, T

#: One task's samples, by their places among all.
Batch: TypeAlias = dict[int, Sample]

# A model goes to a worker with every task, so long jobs get larger tasks and not more.
_MOST_SCORING_TASKS = 32
# Fewer batches are done before a process has started.
_LEAST_BATCHES = 6
_BATCH_BYTES = 2**20


def map_batches(
    function: Callable[[Batch], list[T]], samples: Sequence[Sample], how: Pass
) -> Iterator[T]:
    """Yield the function's results, in the order that decodes each channel of a file once."""
    if how.workers is None:
        return iter(function(dict(enumerate(samples))))
    if how.workers.scheduler is not None:
        function = partial(_if_present, function)
        samples = [replace(sample, path=sample.path.absolute()) for sample in samples]
    tasks = [(batch,) for batch in _batches(samples, _MOST_SCORING_TASKS if how.classes else None)]
    here = len(tasks) < _LEAST_BATCHES
    return chain.from_iterable(how.workers.map(function, tasks, how.description, here=here))


def _batches(samples: Sequence[Sample], most: int | None) -> list[Batch]:
    """Make tasks of about equal work. A file stays in one task."""
    ordered = sorted(enumerate(samples), key=lambda p: (p[1].path, p[1].channel or 0, p[1].start))
    files = [list(same) for _, same in groupby(ordered, key=lambda placed: placed[1].origin)]
    sizes = np.array([_size(same[0][1]) for same in files], dtype=np.int64)
    numbers = (sizes.cumsum() - sizes) // max(_BATCH_BYTES, sizes.sum() // most if most else 0)
    batches = groupby(zip(numbers, files, strict=True), key=lambda both: both[0])
    return [dict(chain.from_iterable(same for _, same in batch)) for _, batch in batches]


def _size(sample: Sample) -> int:
    with suppress(OSError, ValueError):  # Reading the file will say what is wrong with it.
        return len(sample.sound.data) if sample.sound else sample.path.stat().st_size
    return 0


def _if_present(function: Callable[[Batch], list[T]], batch: Batch) -> list[T]:
    """Run a task on another machine, which must have the very files that the coordinator has."""
    remedy = "Every worker needs the same data at the same path."
    for path, digest in {s.path: s.digest for s in batch.values() if s.digest}.items():
        try:
            if file_digest(path) != digest:
                raise DataError(f"{path} differs from the coordinator's file. {remedy}")
        except OSError as error:
            raise DataError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    return function(batch)
