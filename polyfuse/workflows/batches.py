"""Shares files out among the workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import TypeVar

import numpy as np

from polyfuse.core.errors import DataError
from polyfuse.core.keys import file_digest
from polyfuse.datasets.samples import Sample
from polyfuse.workflows.workers import Workers

T = TypeVar("T")

#: A model goes to a worker with every task, so long jobs get larger tasks and not more.
MOST_TASKS = 32
#: Fewer batches are done before a process has started.
LEAST_BATCHES = 6

_BATCH_BYTES = 2**20


def over_files(
    workers: Workers,
    function: Callable[[Sequence[Sample]], list[T]],
    samples: Iterable[Sample],
    description: str,
    most_tasks: int | None = None,
) -> Iterator[tuple[Sample, T]]:
    """Yield each sample with its result, in the order that decodes each channel of a file once."""
    ordered = sorted(dict.fromkeys(samples), key=lambda s: (s.path, s.channel or 0, s.start))
    done = map_batches(workers, function, in_batches(ordered, most_tasks), description)
    return zip(ordered, chain.from_iterable(done), strict=True)


def map_batches(
    workers: Workers,
    function: Callable[[Sequence[Sample]], T],
    batches: Sequence[Sequence[Sample]],
    description: str,
) -> Iterable[T]:
    if workers.scheduler is not None:
        function = partial(_if_present, function)
        batches = [[replace(s, path=s.path.absolute()) for s in batch] for batch in batches]
    tasks = [(batch,) for batch in batches]
    return workers.map(function, tasks, description, here=len(tasks) < LEAST_BATCHES)


def in_batches(samples: Iterable[Sample], most: int | None = None) -> list[list[Sample]]:
    """Group consecutive samples into tasks of about equal work. A file stays in one task."""
    files = [list(same) for _, same in groupby(samples, key=lambda sample: sample.path)]
    sizes = np.array([_size(same[0]) for same in files], dtype=np.int64)
    places = (sizes.cumsum() - sizes) // max(_BATCH_BYTES, sizes.sum() // most if most else 0)
    batches = groupby(zip(places, files, strict=True), key=lambda both: both[0])
    return [[sample for _, same in batch for sample in same] for _, batch in batches]


def _size(sample: Sample) -> int:
    with suppress(OSError, ValueError):  # Reading the file will say what is wrong with it.
        return sample.path.stat().st_size
    return 0


def _if_present(function: Callable[[Sequence[Sample]], T], samples: Sequence[Sample]) -> T:
    """Run a task on another machine, which must have the very files that the coordinator has."""
    remedy = "Every worker needs the same data at the same path."
    for path, digest in {sample.path: sample.digest for sample in samples}.items():
        try:
            if file_digest(path) != digest:
                raise DataError(f"{path} differs from the coordinator's file. {remedy}")
        except OSError as error:
            raise DataError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    return function(samples)
