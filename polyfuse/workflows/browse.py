"""Reads what the store holds. None of this creates a store, or imports numpy or a plugin."""

import os

from polyfuse.core.errors import UsageError
from polyfuse.storage.database import Store
from polyfuse.storage.queries import ModelInfo, Result, Rows, read_models, read_results, run_query


def list_models(*, store: str | os.PathLike[str] | None = None) -> list[ModelInfo]:
    """Return every version of every model."""
    return read_models(Store(store))


def list_results(
    *,
    run: int | None = None,
    model: str | None = None,
    split: str | None = None,
    store: str | os.PathLike[str] | None = None,
) -> list[Result]:
    """Return stored results, oldest first. `model` is `NAME` for all versions, or `NAME@2`."""
    return read_results(Store(store), run, model, split)


def query(sql: str, *, timeout: float = 60, store: str | os.PathLike[str] | None = None) -> Rows:
    """Run one read-only SQL statement, giving up after `timeout` seconds."""
    if not timeout > 0:
        raise UsageError("--timeout must be a positive number of seconds.")
    return run_query(Store(store), sql, timeout)
