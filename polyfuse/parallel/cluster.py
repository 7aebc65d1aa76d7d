"""Lanes on a Dask cluster. Its workers are sent tasks, and never see the store."""

import importlib
import io
import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle

from polyfuse.core.components import Component
from polyfuse.core.errors import PluginError, PolyfuseError, UsageError
from polyfuse.core.keys import package_key, packages_of
from polyfuse.core.registry import describe
from polyfuse.parallel.lanes import QUEUE, Lane, Task, limited

try:
    import distributed
except ImportError:
    raise UsageError(
        "--scheduler needs the extra `cluster`: pip install '.[cluster]' in a clone."
    ) from None

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10


def threads(address: str) -> int:
    with _connected(address) as client:
        return _threads(client)


@contextmanager
def lanes(function: Callable[..., Any], address: str) -> Iterator[list[Lane]]:
    with _connected(address) as client:
        count = _threads(client)
        # Dask's own executor waits for ever if the scheduler dies while a result is on its way.
        waiters = ThreadPoolExecutor(QUEUE * count)

        def there(task: Task) -> Future[Any]:
            # Only bytes travel: the scheduler needs no polyfuse, and holds all that it takes to
            # run a task again if its worker dies.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                sent = client.submit(pickle.loads, _Call.packed(function, task), pure=False)
            return waiters.submit(sent.result)

        try:
            yield [there for _ in range(count)]
        finally:
            waiters.shutdown(wait=False)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise PolyfuseError(
            f"Cannot reach a Dask scheduler at {address} ({describe(error)}). Check the address."
        ) from None
    with client:
        try:
            yield client
        except ModuleNotFoundError as error:
            raise PluginError(f"A worker of {address} lacks {error.name}. Install it.") from None
        except distributed.KilledWorker:
            raise PolyfuseError(
                f"One task killed several workers of {address}. Give them more memory."
            ) from None
        except (CancelledError, OSError, distributed.client.ClosedClientError):
            raise PolyfuseError(
                f"Lost the scheduler at {address}. The same command carries on from here."
            ) from None


def _threads(client: Any) -> int:
    if not client.nthreads():
        log.warning("Waiting for a worker to join %s.", client.scheduler.address)
        client.wait_for_workers(1)
    return max(sum(client.nthreads().values()), 1)


@dataclass
class _Call:
    """Unpickling this runs a task."""

    #: A hash of each package that the task's components come from, by its name and by
    #: whether it is a plugin's own.
    code: dict[tuple[str, bool], str]
    task: bytes

    @classmethod
    def packed(cls, function: Callable[..., Any], task: Task) -> bytes:
        pickler = _Pickler(file := io.BytesIO())
        pickler.packages = {("polyfuse", True)}
        pickler.dump((function, task))
        code = {package: package_key(*package) for package in sorted(pickler.packages)}
        return pickle.dumps(cls(code, file.getvalue()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _run, (self.code, self.task)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    packages: set[tuple[str, bool]]

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, type) and issubclass(obj, Component):
            self.packages |= set(packages_of(obj).items())
        return super().reducer_override(obj)


def _run(code: dict[tuple[str, bool], str], task: bytes) -> Any:
    try:
        for package, key in code.items():
            _require_same(*package, key)
        function, arguments = pickle.loads(task)
        limited("blas")  # Never undone, as the worker's other threads may be in a task.
        limited("openmp")
        return function(*arguments)
    except PolyfuseError as error:
        placed = type(error)(f"On the worker {distributed.get_worker().address}: {error}")
    raise placed  # Out here it has no cause attached, which Dask might fail to pickle.


def _require_same(package: str, is_own: bool, key: str) -> None:
    """Other code would give other results, which the store would keep as if they were ours."""
    try:
        importlib.import_module(package)
    except ImportError as error:
        raise PluginError(
            f"The plugin package {package} cannot be imported ({error}). Install it there."
        ) from None
    if package_key(package, is_own) != key:
        raise PluginError(
            f"{package} differs from the coordinator's. Install the same, and restart the worker."
        )
