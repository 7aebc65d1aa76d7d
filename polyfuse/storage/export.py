"""Moves one version of a model between stores, with the run that made it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from polyfuse.core.errors import DataError, listing
from polyfuse.core.model import Model
from polyfuse.core.parts import Encoder
from polyfuse.core.registry import Registry
from polyfuse.storage import chunks, schema
from polyfuse.storage.chunks import write_chunks
from polyfuse.storage.database import Store
from polyfuse.storage.local_paths import model_without_paths, row_without_paths
from polyfuse.storage.model_format import describe_model, restore_model
from polyfuse.storage.models import add_model, damage_named, packed, read_model, unpacked
from polyfuse.storage.names import ModelRef, find_model
from polyfuse.storage.queries import read_models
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
class Export:
    """A model's plain data and its rows, with no path of the machine that it was made on."""

    ref: ModelRef
    data: dict[str, Any]
    rows: dict[Table, list[Row]]


def open_export(file: Path) -> tuple[Store, str]:
    """Return an exported file as a store, with the one version that it holds."""
    if not file.is_file() or not file.stat().st_size:
        raise DataError(f"There is no model file {file}. Give one from `polyfuse export`.")
    if file.stat().st_size > (most := 2 * chunks.MOST_BYTES):
        raise DataError(f"{file} is over the limit of {most / 1e6:,.0f} MB. Check the path.")
    store = Store(file, sealed=True)
    held = [f"{model.name}@{model.version}" for model in read_models(store)]
    if len(held) != 1:
        raise DataError(
            f"{file} holds {listing(held) or 'no model'}. Give a file from `polyfuse export`."
        )
    return store, held[0]


def read_export(store: Store, name: str) -> Export:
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
        return Export(ref, model_without_paths(unpacked(ref, whole), Registry()), rows)


def write_export(empty: Store, export: Export) -> None:
    """Make a store of just this model, under its own name and version."""
    data = packed(export.data)
    with empty.writing() as connection:
        for table in _MODEL_TABLES:
            _insert(connection, table, export.rows[table])
        write_chunks(connection, schema.model_chunk, export.ref.id, data)
        _add_run(connection, export, export.ref.id, {})


def adopt_export(store: Store, export: Export, name: str, encoder: Encoder) -> ModelRef:
    """Add the model as the next version of `name`, once it is known to open here."""
    with damage_named(export.ref):
        is_fusion = export.ref.kind == "scores"
        data = export.data
        model = restore_fusion(data) if is_fusion else restore_model(data, Registry(), encoder)
        whole = packed(describe_model(model)) if isinstance(model, Model) else b""
    with store.writing() as connection, damage_named(export.ref):
        # What the views say of the model comes from the model, and not from the file's rows.
        if isinstance(model, Model):
            ref = add_model(connection, name, model, whole)
        else:
            ref = add_fusion(connection, name, model)
        _add_run(connection, export, ref.id, {"imported_from": str(export.ref)})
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


def _add_run(connection: Connection, export: Export, model_id: int, note: Row) -> None:
    ids: dict[str, dict[int, int]] = {name: {} for name in _TARGETS.values()}
    for table in _RUN_TABLES:
        links = [(column, ids[target]) for column, target in _TARGETS.items() if column in table.c]
        rows: list[Row] = [row | {c: new[row[c]] for c, new in links} for row in export.rows[table]]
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
