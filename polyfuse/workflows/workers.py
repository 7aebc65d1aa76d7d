"""Spreads tasks over processes. Results do not depend on how many there are."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from polyfuse.core.errors import UsageError
from polyfuse.report.progress import track

T = TypeVar("T")


class Workers:
    """Runs each task on one BLAS thread: that is repeatable, and never oversubscribes the cores."""

    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs must be at least 1. Leave it out to use every core.")
        self.jobs = jobs

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        description: str,
        least: int = 2,
    ) -> Iterable[T]:
        """Yield `function(*task)` in order. Fewer than `least` tasks are not worth a process."""
        inline = self.jobs == 1 or len(tasks) < least
        results = _inline(function, tasks) if inline else self._spread(function, tasks)
        return track(results, description, len(tasks))

    def _spread(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        import joblib  # Small jobs are spared the import.

        jobs = min(self.jobs or joblib.cpu_count(), joblib.cpu_count())
        if jobs == 1:
            return _inline(function, tasks)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            # No memory mapping: it would put voice data in temporary files.
            pool = joblib.Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
        results: Iterable[T] = pool(joblib.delayed(function)(*task) for task in tasks)
        return results


def _inline(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterable[T]:
    with threadpool_limits(1):
        for task in tasks:
            yield function(*task)
