"""Lanes on this machine: a thread of this process, and a process for each other core.

The thread works while the processes start, and its share of the data is never copied.
"""

import atexit
import gc
import os
import pickle
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
import loky

from polyfuse.core.errors import PolyfuseError
from polyfuse.core.threads import ONE_THREAD
from polyfuse.parallel.lanes import Lane, Task, limited, one_blas_thread

_IDLE_SECONDS = 300
# loky would take the data of a large task for a leak, and restart the worker.
_ENVIRONMENT = {**ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}

# Processes that are ready for the next job, by their number.
_idle: dict[int, Any] = {}
# In a worker, the last function that it was sent. A model's members keep what they work out.
_received: dict[uuid.UUID, Callable[..., Any]] = {}


def cores() -> int:
    return int(loky.cpu_count())


@contextmanager
def lanes(function: Callable[..., Any], count: int) -> Iterator[list[Lane]]:
    thread = ThreadPoolExecutor(1, initializer=limited, initargs=("openmp",))
    sent = uuid.uuid4(), cloudpickle.dumps(function), Path.cwd()

    def here(task: Task) -> Future[Any]:
        return thread.submit(function, *_detached(task))

    def there(task: Task) -> Future[Any]:
        with _deaf_children():
            future: Future[Any] = processes.submit(_run, *sent, _detached(task))
        return future

    try:
        with one_blas_thread(), _borrowed(count - 1) as processes:
            yield [*[there] * (count - 1), here]
    except BrokenExecutor as error:
        raise PolyfuseError(
            "A worker process died, perhaps for lack of memory. Try again with --jobs 1."
        ) from error
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _borrowed(count: int) -> Iterator[Any]:
    """Lend processes to one caller at a time, so that stopping them harms nobody else."""
    processes = _idle.pop(count, None) or loky.ProcessPoolExecutor(
        count, timeout=_IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),), env=_ENVIRONMENT
    )
    try:
        yield processes
    except BaseException:
        processes.shutdown(wait=False, kill_workers=True)
        raise
    _idle[count] = processes


def _detached(task: Task) -> Task:
    """Copy all but the arrays' data, so that no thread changes what another is pickling."""
    buffers: list[pickle.PickleBuffer] = []
    outline = cloudpickle.dumps(task, buffer_callback=buffers.append)
    return tuple(pickle.loads(outline, buffers=buffers))


def _run(name: uuid.UUID, function: bytes, folder: Path, task: Task) -> Any:
    os.chdir(folder)  # The worker may have been started from another.
    if name not in _received:
        _received.clear()
        _received[name] = pickle.loads(function)
    return _received[name](*task)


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


def _start(parent: int) -> None:
    """End this worker as soon as the process that started it has gone, however it went."""
    atexit.register(gc.freeze)  # The parent waits for our exit, and collecting garbage is slow.

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if sys.platform != "win32":  # There, a process's parent never changes.
        threading.Thread(target=watch, daemon=True).start()
