"""Selects a table's rows, and reads them with each value checked against its column's type."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Connection, Table, func, select

from polyfuse.storage.values import typed


def among(column: ColumnElement[Any], values: Iterable[str | int]) -> ColumnElement[bool]:
    """`column IN values`, with the values as one variable: SQLite limits their number."""
    listed = func.json_each(json.dumps(list(values))).table_valued("value")
    return column.in_(select(listed.c.value))


def read_rows(
    connection: Connection, table: Table, where: ColumnElement[bool]
) -> list[dict[str, Any]]:
    rows = connection.execute(select(table).where(where).order_by(*table.primary_key))
    kinds: Any = tuple(map(_python_type, table.c))
    checked = typed([tuple(row) for row in rows], list[tuple[*kinds]])
    names = table.c.keys()
    return [dict(zip(names, row, strict=True)) for row in checked]


def _python_type(column: Column[Any]) -> Any:
    kind: Any = dict | list if isinstance(column.type, JSON) else column.type.python_type
    return kind | None if column.nullable else kind
