"""Reads the documented views. Nothing here imports numpy or a plugin."""

import sqlite3
import time
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Select, column, exists, func, select, table

from polyfuse.core.errors import StoreError, UsageError
from polyfuse.storage import schema
from polyfuse.storage.database import Store, driver
from polyfuse.storage.names import find_model

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_VIEWS = (
    "results, thresholds, decisions, differences, contributions, agreements, candidates, turns, "
    "models, classes, members, runs and recordings"
)


@dataclass(frozen=True)
class Result:
    """A row of the `results` view. Rates are percentages."""

    system: str
    kind: str
    correspondency: str
    title: str | None
    run: int
    model: str | None
    dataset: str
    split: str
    unit: str
    threshold: float | None
    identification: float | None
    substitution: float | None
    rejection: float | None
    reliability: float | None
    accuracy: float | None
    false_accept: float | None
    false_reject: float | None
    normalisation: str | None
    eer: float | None
    min_dcf: float | None
    dcf: float | None
    cllr: float | None
    samples: int
    oracle: float | None
    rival: str | None
    gain: float | None
    verdict: str | None
    identification_low: float | None
    identification_high: float | None
    substitution_low: float | None
    substitution_high: float | None
    rejection_low: float | None
    rejection_high: float | None
    reliability_low: float | None
    reliability_high: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    false_accept_low: float | None
    false_accept_high: float | None
    false_reject_low: float | None
    false_reject_high: float | None
    eer_low: float | None
    eer_high: float | None
    oracle_low: float | None
    oracle_high: float | None
    gain_low: float | None
    gain_high: float | None
    result: int


@dataclass(frozen=True)
class ModelInfo:
    """A row of the `models` view."""

    name: str
    version: int
    kind: str
    created: str
    recipe: str | None
    classes: int
    combiner: str
    correspondency: str
    threshold: float | None
    normalisation: str | None


@dataclass(frozen=True)
class Curve:
    """A result's [false accept rate, miss rate] at the corners of its ROC's convex hull."""

    system: str
    kind: str
    normalisation: str | None
    eer: float
    points: list[list[float]]


@dataclass(frozen=True)
class Rows:
    """The answer to a query."""

    columns: list[str]
    rows: list[tuple[Any, ...]]

    def as_dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def read_results(
    store: Store, run: int | None = None, model: str | None = None, split: str | None = None
) -> list[Result]:
    """Return results in the order in which they were made."""
    wanted = {"run": run, "split": split}
    filters: list[ColumnElement[bool]] = [
        column(k) == v for k, v in wanted.items() if v is not None
    ]
    with store.reading() as connection:
        if run is not None and not connection.scalar(
            select(exists().where(schema.run.c.id == run))
        ):
            raise StoreError(f"The store has no run {run}. See `polyfuse results`.")
        if model is not None:
            ref = find_model(connection, model)
            prefix = f"{ref.name}@"
            same_name = func.substr(column("model"), 1, len(prefix)) == prefix
            filters.append(column("model") == str(ref) if "@" in model else same_name)
        query = select_view("results", Result).where(*filters).order_by(column("result"))
        return [Result(*row) for row in connection.execute(query)]


def read_curves(store: Store, run: int, split: str) -> list[Curve]:
    """Return the detection curves of a run's results."""
    rows = schema.result.c
    query = select(rows.system, rows.kind, rows.normalisation, rows.eer, rows.curve).join(
        schema.dataset
    )
    wanted = schema.dataset.c.run_id == run, schema.dataset.c.split == split, rows.eer.is_not(None)
    with store.reading() as connection:
        return [Curve(*row) for row in connection.execute(query.where(*wanted).order_by(rows.id))]


def read_models(store: Store) -> list[ModelInfo]:
    with store.reading() as connection:
        query = select_view("models", ModelInfo).order_by(column("name"), column("version"))
        return [ModelInfo(*row) for row in connection.execute(query)]


def run_query(store: Store, sql: str, seconds: float) -> Rows:
    """Run one statement that can only read, and only for so long."""
    with store.reading() as connection:
        raw, deadline = driver(connection), time.monotonic() + seconds
        raw.set_authorizer(_allow_reading)
        raw.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        try:
            cursor = raw.execute(sql)
            if cursor.description is None:
                raise UsageError("The query is empty. Try: select * from results")
            return Rows(_distinct([entry[0] for entry in cursor.description]), cursor.fetchall())
        except (sqlite3.Error, ValueError, MemoryError) as error:
            raise _explained(error, seconds, late=time.monotonic() > deadline) from None
        finally:
            raw.set_authorizer(None)
            raw.set_progress_handler(None, 0)


def select_view(name: str, row: type) -> Select[*tuple[Any, ...]]:
    return select(*(column(field.name) for field in fields(row))).select_from(table(name))


def _allow_reading(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY


def _explained(error: Exception, seconds: float, late: bool) -> BaseException:
    code = getattr(error, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_INTERRUPT:
        # sqlite3 swallows a Ctrl-C that lands in the progress handler.
        too_slow = UsageError(f"The query took over {seconds:g} s. Narrow it, or raise --timeout.")
        return too_slow if late else KeyboardInterrupt()
    if code == sqlite3.SQLITE_AUTH:
        return UsageError("Queries can only read. Write one SELECT statement.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR):
        return error
    return UsageError(f"The query failed: {str(error).rstrip('.')}. The views are {_VIEWS}.")


def _distinct(names: list[str]) -> list[str]:
    """Number repeated column names, which would hide each other as JSON keys."""
    return [
        f"{name}:{names[:at].count(name)}" if name in names[:at] else name
        for at, name in enumerate(names)
    ]
