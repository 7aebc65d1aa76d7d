"""Moves one version of a model between stores, with the run that made it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from polyfuse.core.model import Model
from polyfuse.core.registry import Registry
from polyfuse.storage import schema
from polyfuse.storage.chunks import write_chunks
from polyfuse.storage.database import Store
from polyfuse.storage.local_paths import model_without_paths, row_without_paths
from polyfuse.storage.model_format import describe_model, restore_model
from polyfuse.storage.models import add_model, damage_named, packed, read_model, unpacked
from polyfuse.storage.names import ModelRef, find_model
from polyfuse.storage.rows import read_rows
from polyfuse.storage.score_fusions import add_fusion, restore_fusion
from polyfuse.storage.values import typed

Row = dict[str, Any]

_MODEL_TABLES = (schema.model, schema.model_class, schema.member)
# Owners come before what they own.
_RUN_TABLES = (
    *(schema.run, schema.label, schema.candidate, schema.dataset, schema.recording, schema.unit),
    *(schema.agreement, schema.result, schema.sweep, schema.decision, schema.contribution),
    schema.difference,
)
#: The table whose ids a column holds.
_TARGETS = {"run_id": "run", "dataset_id": "dataset", "result_id": "result", "rival_id": "result"}


@dataclass(frozen=True)
class Parcel:
    """A model's plain data and its rows, with no path of the machine that it was made on."""

    ref: ModelRef
    data: dict[str, Any]
    rows: dict[Table, list[Row]]


def read_parcel(store: Store, name: str, registry: Registry) -> Parcel:
    with store.reading() as connection:
        ref = find_model(connection, name)
        store.rely_on(connection, ref.name, ref.id)
        whole = read_model(connection, ref)
        rows = {
            table: [row_without_paths(row) for row in read_rows(connection, table, _of(table, ref))]
            for table in (*_MODEL_TABLES, *_RUN_TABLES)
        }
        for run in rows[schema.run]:
            typed(run["settings"], dict[str, Any])
    with damage_named(ref):
        return Parcel(ref, model_without_paths(unpacked(ref, whole), registry), rows)


def write_parcel(empty: Store, parcel: Parcel) -> None:
    """Make a store of just this model, under its own name and version."""
    data = packed(parcel.data)
    with empty.writing() as connection:
        for table in _MODEL_TABLES:
            _insert(connection, table, parcel.rows[table])
        write_chunks(connection, schema.model_chunk, parcel.ref.id, data)
        _add_run(connection, parcel, parcel.ref.id, {})


def adopt_parcel(store: Store, parcel: Parcel, name: str, registry: Registry) -> ModelRef:
    """Add the model as the next version of `name`, once it is known to open here."""
    with damage_named(parcel.ref):
        is_fusion = parcel.ref.kind == "scores"
        model = restore_fusion(parcel.data) if is_fusion else restore_model(parcel.data, registry)
        data = packed(describe_model(model)) if isinstance(model, Model) else b""
    with store.writing() as connection, damage_named(parcel.ref):
        # What the views say of the model comes from the model, and not from the file's rows.
        if isinstance(model, Model):
            ref = add_model(connection, name, model, data)
        else:
            ref = add_fusion(connection, name, model)
        _add_run(connection, parcel, ref.id, {"imported_from": str(parcel.ref)})
    return ref


def _of(table: Table, ref: ModelRef) -> ColumnElement[bool]:
    """Select the rows that belong to a model, or to its first run."""
    if table is schema.model:
        return table.c.id == ref.id
    if table is schema.run:
        runs = schema.run.alias().c
        first = select(func.min(runs.id)).where(runs.model_id == ref.id)
        return table.c.id == first.scalar_subquery()
    [key] = table.foreign_keys
    return key.parent.in_(select(key.column).where(_of(key.column.table, ref)))


def _add_run(connection: Connection, parcel: Parcel, model_id: int, note: Row) -> None:
    ids: dict[str, dict[int, int]] = {name: {} for name in _TARGETS.values()}
    for table in _RUN_TABLES:
        links = [(column, ids[target]) for column, target in _TARGETS.items() if column in table.c]
        rows: list[Row] = [row | {c: new[row[c]] for c, new in links} for row in parcel.rows[table]]
        if table is schema.run:
            rows = [r | {"model_id": model_id, "settings": r["settings"] | note} for r in rows]
        if table.name not in ids:
            _insert(connection, table, rows)
            continue
        for row in rows:
            old = row.pop("id")
            ids[table.name][old] = connection.execute(table.insert(), row).lastrowid


def _insert(connection: Connection, table: Table, rows: list[Row]) -> None:
    if rows:
        connection.execute(table.insert(), rows)
