"""Lets a component use cores that would otherwise be idle."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

#: The environment in which numerical libraries start no threads of their own.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

#: Counts the cores that the running task has to itself: one, when tasks run side by side.
spare_cores: ContextVar[Callable[[], int]] = ContextVar("spare_cores", default=lambda: 1)


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `[function(item) for item in items]`. It helps where the work releases the GIL."""
    if len(items := list(items)) < 2 or (cores := spare_cores.get()()) == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(cores)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for the whole queue.
