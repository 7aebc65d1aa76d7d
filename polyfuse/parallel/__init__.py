"""Spreads tasks over cores or a cluster. Results do not depend on where they run."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from functools import partial
from itertools import starmap
from typing import Any, TypeVar

from polyfuse.core.errors import UsageError
from polyfuse.core.threads import spare_cores
from polyfuse.parallel.lanes import QUEUE, Lane, Task, alone
from polyfuse.report.progress import track

__all__ = ["Workers", "alone"]

T = TypeVar("T")


class Workers:
    """Runs each task on one BLAS thread: that is repeatable, and never oversubscribes the cores."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs must be at least 1. Leave it out to use every core.")
        if jobs is not None and scheduler is not None:
            raise UsageError("--jobs counts this machine's cores. Leave it out with --scheduler.")
        self._jobs = jobs and operator.index(jobs)
        self.scheduler = scheduler

    def map(
        self,
        function: Callable[..., T],
        tasks: Iterable[Task],
        description: str,
        *,
        count: int | None = None,
        here: bool = False,
    ) -> Iterable[T]:
        """Yield `function(*task)` in order. A task is asked for only when it can soon start.

        `count` is for tasks that have no length. With `here`, unless there is a cluster, they run
        one by one in this process, and each may use every core through `in_threads`.
        """
        count = operator.length_hint(tasks) if count is None else count
        if not count or (self.scheduler is None and (here or count == 1 or self.cores() == 1)):
            return track(starmap(partial(self._here, function), tasks), description, count)
        return track(_in_order(self._lanes(function), tasks, count), description, count)

    def cores(self) -> int:
        """Return how many tasks can run at once."""
        if self.scheduler is not None:
            from polyfuse.parallel import cluster

            return cluster.threads(self.scheduler)
        if self._jobs == 1:
            return 1
        from polyfuse.parallel import local  # Small jobs are spared its imports.

        return min(self._jobs or local.cores(), local.cores())

    def _here(self, function: Callable[..., T], *arguments: Any) -> T:
        token = spare_cores.set(self.cores)
        try:
            return alone(function, *arguments)
        finally:
            spare_cores.reset(token)

    def _lanes(self, function: Callable[..., Any]) -> AbstractContextManager[list[Lane]]:
        if self.scheduler is not None:
            from polyfuse.parallel import cluster

            return cluster.lanes(function, self.scheduler)
        from polyfuse.parallel import local

        return local.lanes(function, self.cores())


def _in_order(
    opened: AbstractContextManager[list[Lane]], tasks: Iterable[Task], count: int
) -> Iterator[Any]:
    """Give each task to the lane that has the least to do."""
    results: deque[Future[Any]] = deque()
    with opened as lanes:
        loads: list[set[Future[Any]]] = [set() for _ in lanes]
        for number, task in enumerate(tasks):
            # A task in waiting saves a lane from idling, but near the end it may hold all up.
            at = _least_loaded(loads, QUEUE if count - number > QUEUE * len(lanes) else 1)
            results.append(lanes[at](task))
            loads[at].add(results[-1])
            while results and results[0].done():
                yield results.popleft().result()
        while results:
            yield results.popleft().result()


def _least_loaded(loads: list[set[Future[Any]]], room: int) -> int:
    """Wait until some lane has fewer tasks than it has room for."""
    while True:
        loads[:] = [{future for future in load if not future.done()} for load in loads]
        at = min(range(len(loads)), key=lambda lane: len(loads[lane]))
        if len(loads[at]) < room:
            return at
        wait(set().union(*loads), return_when=FIRST_COMPLETED)
