"""What every place that runs tasks has in common."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

Task: TypeAlias = tuple[Any, ...]
#: Starts one task.
Lane: TypeAlias = Callable[[Task], Future[Any]]
#: The most tasks that a lane has at once.
QUEUE = 2

# glibc gives each large array's pages back at once, and takes them anew for the next, until it has
# freed a larger block (see M_MMAP_THRESHOLD in mallopt). This saves a tenth of a run's time.
bytes(30 * 2**20)


class _SharedLimit:
    """BLAS has one limit for a whole process, so the last job to end restores it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._undo = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._undo.enter_context(limited("blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


#: For the caller's own thread: threadpoolctl heeds only the first thread that sets this limit.
one_blas_thread = _SharedLimit()


def limited(kind: str) -> Any:
    """Give the `blas` or `openmp` pools one thread, for good or for a `with` block."""
    return _controller(len(sys.modules)).select(user_api=kind).limit(limits=1)


def alone(function: Callable[..., T], *arguments: Any) -> T:
    """Run a task here, on one thread."""
    with one_blas_thread(), limited("openmp"):
        return function(*arguments)


@lru_cache(maxsize=1)
def _controller(modules: int) -> Any:
    """Finding the thread pools takes milliseconds, and only an import can bring new ones."""
    return ThreadpoolController()
