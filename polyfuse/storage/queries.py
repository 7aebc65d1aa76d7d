"""Reads the documented views. Listings import no numpy, SQLAlchemy or plugin."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from polyfuse.core.errors import UsageError
from polyfuse.storage.database import Store
from polyfuse.storage.filters import Filters
from polyfuse.storage.values import from_json, typed

if TYPE_CHECKING:
    import pandas
    from sqlalchemy import Select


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
    """The answer to a query. Iterating gives each row as a tuple."""

    columns: list[str]
    rows: list[tuple[Any, ...]]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def as_dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def to_pandas(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ModuleNotFoundError:
            raise UsageError("A DataFrame needs pandas: pip install pandas") from None
        return pandas.DataFrame(self.rows, columns=self.columns)


class Results(list[Result]):
    """A list of results."""

    def to_pandas(self) -> "pandas.DataFrame":
        """Return a row for each result. A missing figure is NaN."""
        columns = _columns(Result)
        frame = Rows(columns, list(map(attrgetter(*columns), self))).to_pandas()
        return frame.astype({f.name: float for f in fields(Result) if f.type == float | None})


def read_results(store: Store, run: int, split: str | None = None) -> Results:
    """Return a run's results in the order in which they were made."""
    return find_results(store, Filters(run, split=split))


def find_results(store: Store, filters: Filters) -> Results:
    with store.browsing() as connection:
        return Results(typed(_result_rows(connection, filters).as_dicts(), list[Result]))


def find_result_rows(store: Store, filters: Filters) -> Rows:
    """Like `find_results`, without the time that it takes to make an object of each."""
    with store.browsing() as connection:
        return _result_rows(connection, filters)


def read_curves(store: Store, run: int, split: str) -> list[Curve]:
    """Return the detection curves of a run's results."""
    query = """
        select system, kind, normalisation, eer, curve as points
        from result join dataset on dataset.id = result.dataset_id
        where run_id = ? and split = ? and eer is not null order by result.id
    """
    with store.browsing() as connection:
        rows = dicts(connection.execute(query, [run, split]))
        return typed([row | {"points": from_json(row["points"])} for row in rows], list[Curve])


def read_models(store: Store) -> list[ModelInfo]:
    with store.browsing() as connection:
        rows = connection.execute("select * from models order by name, version")
        return typed(dicts(rows), list[ModelInfo])


def select_view(name: str, row: type) -> "Select[*tuple[Any, ...]]":
    """Select the columns of a view that a dataclass has."""
    from sqlalchemy import column, select, table

    return select(*map(column, _columns(row))).select_from(table(name))


def dicts(cursor: sqlite3.Cursor) -> list[dict[str, Any]]:
    return Rows([entry[0] for entry in cursor.description], cursor.fetchall()).as_dicts()


def _result_rows(connection: sqlite3.Connection, filters: Filters) -> Rows:
    columns = _columns(Result)
    rest, values = filters.sql(connection)
    rows = connection.execute(f"select {', '.join(columns)} from results {rest}", values).fetchall()
    return Rows(columns, rows[::-1] if filters.is_reversed else rows)


def _columns(row: type) -> list[str]:
    return [field.name for field in fields(row)]
