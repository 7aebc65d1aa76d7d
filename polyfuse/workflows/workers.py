"""Spreads tasks over processes. Results do not depend on how many there are."""

import operator
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from polyfuse.core.errors import UsageError
from polyfuse.core.threads import spare_cores
from polyfuse.report.progress import track

T = TypeVar("T")


class Workers:
    """Runs each task on one BLAS thread: that is repeatable, and never oversubscribes the cores."""

    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs must be at least 1. Leave it out to use every core.")
        self._jobs = jobs and operator.index(jobs)

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        description: str,
        least: int = 2,
    ) -> Iterable[T]:
        """Yield `function(*task)` in order. Fewer than `least` tasks are not worth a process."""
        inline = len(tasks) < least or self.cores() == 1
        results = (alone(function, *t) for t in tasks) if inline else self._spread(function, tasks)
        return track(results, description, len(tasks))

    def map_fits(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], description: str
    ) -> Iterable[T]:
        """Like `map`, but a lone task may use every core through `in_threads`."""
        if len(tasks) != 1:
            return self.map(function, tasks, description)
        token = spare_cores.set(self.cores())
        try:
            return [alone(function, *tasks[0])]
        finally:
            spare_cores.reset(token)

    def cores(self) -> int:
        if self._jobs == 1:
            return 1
        import joblib  # Small jobs are spared the import.

        return int(min(self._jobs or joblib.cpu_count(), joblib.cpu_count()))

    def _spread(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        import joblib

        follow = {"initializer": _follow, "initargs": (os.getpid(),)}
        with joblib.parallel_config("loky", inner_max_num_threads=1, **follow):
            # No memory mapping: it would put voice data in temporary files.
            pool = joblib.Parallel(
                self.cores(), return_as="generator", batch_size=1, max_nbytes=None
            )
        with warnings.catch_warnings(), pool:
            # Stopping early is our own doing: an error that we report, or Ctrl-C.
            warnings.filterwarnings("ignore", module="joblib")
            with _deaf_children():
                results = pool(joblib.delayed(function)(*task) for task in tasks)
            yield from results


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Start processes that never hear Ctrl-C, which a terminal sends to all. We stop them."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(parent: int) -> None:
    """End this worker as soon as the process that started it has gone, however it went."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if sys.platform != "win32":  # There, a process's parent never changes.
        threading.Thread(target=watch, daemon=True).start()


@lru_cache(maxsize=1)
def _controller(modules: int) -> Any:
    """Finding the thread pools takes milliseconds, and only an import can bring new ones."""
    return ThreadpoolController()


def alone(function: Callable[..., T], *arguments: Any) -> T:
    """Run a task here, on one BLAS thread."""
    with _controller(len(sys.modules)).limit(limits=1):
        return function(*arguments)
