"""What every place that runs tasks has in common."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

Task: TypeAlias = tuple[Any, ...]
#: Starts one task.
Lane: TypeAlias = Callable[[Task], Future[Any]]


def one_blas_thread() -> Any:
    """Limit every thread pool, for good or for the length of a `with` block."""
    return _controller(len(sys.modules)).limit(limits=1)


def alone(function: Callable[..., T], *arguments: Any) -> T:
    """Run a task here, on one BLAS thread."""
    with one_blas_thread():
        return function(*arguments)


@lru_cache(maxsize=1)
def _controller(modules: int) -> Any:
    """Finding the thread pools takes milliseconds, and only an import can bring new ones."""
    return ThreadpoolController()
