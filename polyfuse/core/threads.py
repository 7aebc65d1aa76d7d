"""Lets a component use cores that would otherwise be idle."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

#: The cores that the running task has to itself. It stays at one when tasks run side by side.
spare_cores: ContextVar[int] = ContextVar("spare_cores", default=1)


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `[function(item) for item in items]`. It helps where the work releases the GIL."""
    if spare_cores.get() == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(spare_cores.get())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for the whole queue.
