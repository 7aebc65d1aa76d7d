"""Reads what the store holds. None of this creates a store, or imports numpy or a plugin."""

import os
from collections.abc import Sequence
from typing import Any

from polyfuse.core.errors import UsageError
from polyfuse.storage.database import Store
from polyfuse.storage.filters import Filters
from polyfuse.storage.provenance import Provenance, read_provenance
from polyfuse.storage.queries import (
    ModelInfo,
    Results,
    Rows,
    find_result_rows,
    find_results,
    read_models,
)
from polyfuse.storage.user_queries import run_query

_MOST_SECONDS = 86_400


def list_models(*, store: str | os.PathLike[str] | None = None) -> list[ModelInfo]:
    """Return every version of every model."""
    return read_models(Store(store))


def describe_model(name: str, *, store: str | os.PathLike[str] | None = None) -> list[Provenance]:
    """Say how every version of `NAME`, or just `NAME@2`, was made."""
    return read_provenance(Store(store), name)


def list_results(
    *,
    run: int | None = None,
    model: str | None = None,
    split: str | None = None,
    dataset: str | os.PathLike[str] | None = None,
    pair: str | None = None,
    combiner: str | None = None,
    kind: str | None = None,
    where: str | Sequence[str] | None = None,
    sort: str | None = None,
    limit: int | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Results:
    """Return the stored results that pass every filter, oldest first.

    `model` is `NAME` for all versions, or `NAME@2`. `dataset` is a path, or whole parts of one.
    `pair` matches that member and the fusions that hold it, and may be a classifier or a feature
    alone; like `combiner`, it takes any value of a setting that it does not name. `where` has tests
    such as `accuracy>=90`. `sort` names a metric, and puts the best first. `limit` keeps the best
    results, or without `sort` the newest.
    """
    place = None if dataset is None else os.fspath(dataset)
    tests = [where] if isinstance(where, str) else where or ()
    filters = Filters(run, model, split, place, pair, combiner, kind, tests, sort, limit)
    return find_results(Store(store), filters)


def result_rows(*, store: str | os.PathLike[str] | None, **filters: Any) -> Rows:
    """Return what `list_results` would as plain rows, which are quicker to print."""
    return find_result_rows(Store(store), Filters(**filters))


def query(sql: str, *, timeout: float = 60, store: str | os.PathLike[str] | None = None) -> Rows:
    """Run one read-only SQL statement, giving up after `timeout` seconds."""
    if not 0 < timeout <= _MOST_SECONDS:
        raise UsageError(f"--timeout must be a positive number of seconds, up to {_MOST_SECONDS}.")
    return run_query(Store(store), sql, timeout)
