"""Stores models under a name and a version. Only forgetting a speaker ever changes one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select

from polyfuse.core.errors import StoreError, UsageError
from polyfuse.core.model import Model
from polyfuse.core.parts import correspondency_name
from polyfuse.core.registry import Registry
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.storage import schema
from polyfuse.storage.chunks import read_chunks, write_chunks
from polyfuse.storage.database import Store
from polyfuse.storage.model_format import FORMAT, describe_model, restore_model
from polyfuse.storage.names import ModelRef, find_model
from polyfuse.storage.runs import Run, Split, now, write_run
from polyfuse.storage.state import pack, unpack

_USES = {"classes": "names speakers or classes", "scores": "fuses score files"}


class OutdatedError(StoreError):
    """The model that was built on is no longer the newest."""


@dataclass(frozen=True)
class StoredModel:
    ref: ModelRef
    model: Model


@dataclass(frozen=True)
class Origin:
    """The recipe, the command and the data that made a model."""

    recipe: str | None
    command: str
    splits: list[Split]

    def samples(self, split: str) -> list[Sample]:
        return [s for each in self.splits if each.name == split for s in each.dataset.samples]


def save_model(
    store: Store, name: str, model: Model, run: Run, newest: StoredModel | None = None
) -> tuple[ModelRef, int]:
    """Add the next version of a name with the run that made it, and return both.

    A model that builds on the `newest` version is refused if that has changed meanwhile.
    """
    data = pack(describe_model(model))
    with store.writing() as connection:
        if newest is not None and not _is_current(connection, newest):
            raise OutdatedError(f"Another program changed {name} meanwhile. Run the command again.")
        ref = add_version(connection, name, "classes", data, **_columns(model))
        _write_parts(connection, ref, model)
        return ref, write_run(connection, run, ref.id)


def load_model(store: Store, name: str, registry: Registry) -> StoredModel:
    """Load `NAME@2`, or the newest version of `NAME`."""
    with stored_data(store, name, "classes") as (ref, data):
        return StoredModel(ref, restore_model(data, registry))


@contextmanager
def stored_data(store: Store, name: str, kind: str) -> Iterator[tuple[ModelRef, dict[str, Any]]]:
    """Give a model's plain data, and report any trouble in using it as damage."""
    with store.reading() as connection:
        ref = find_model(connection, name)
        packed = read_chunks(connection, schema.model_chunk, ref.id)
    if ref.kind != kind:
        raise UsageError(f"The model {ref} {_USES[ref.kind]}. Name one that {_USES[kind]}.")
    try:
        data = unpack(packed)
        if data["format"] > FORMAT:
            raise StoreError(f"The model {ref} is from a newer polyfuse. Upgrade polyfuse.")
        yield ref, data
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(
            f"The model {ref} is damaged ({error}). Use another version, or train it again."
        ) from None


def add_version(
    connection: Connection, name: str, kind: str, data: bytes, **columns: Any
) -> ModelRef:
    newest = select(func.max(schema.model.c.version)).where(schema.model.c.name == name)
    version = (connection.scalar(newest) or 0) + 1
    row = schema.model.insert().values(
        name=name, version=version, kind=kind, created=now(), **columns
    )
    ref = ModelRef(connection.execute(row).lastrowid, name, version, kind)
    write_chunks(connection, schema.model_chunk, ref.id, data)
    return ref


def read_origin(store: Store, ref: ModelRef) -> Origin:
    runs, datasets = schema.run.c, schema.dataset.c
    with store.reading() as connection:
        run = connection.execute(
            select(schema.run).where(runs.model_id == ref.id).order_by(runs.id)
        ).first()
        if run is None:
            return Origin(None, "", [])
        rows = connection.execute(select(schema.dataset).where(datasets.run_id == run.id)).all()
        splits = [Split(row.split, _dataset(connection, row.id, row.source)) for row in rows]
    return Origin(run.recipe, run.settings["command"], splits)


def _is_current(connection: Connection, stored: StoredModel) -> bool:
    ref = find_model(connection, stored.ref.name)
    classes = connection.scalar(select(schema.model.c.classes).filter_by(id=ref.id))
    return ref == stored.ref and classes == len(stored.model.classes)


def _dataset(connection: Connection, dataset_id: int, source: str) -> Dataset:
    rows = connection.execute(select(schema.recording).filter_by(dataset_id=dataset_id))
    samples = (
        Sample(Path(r.path), r.label, r.session, r.start, r.end, r.channel, digest=r.digest)
        for r in rows
    )
    return Dataset(source, tuple(samples))


def _columns(model: Model) -> dict[str, Any]:
    return {
        "combiner": model.fusion.part.name,
        "correspondency": correspondency_name(member.pair for member in model.members),
        "classes": len(model.classes),
        "threshold": model.threshold,
        "normalisation": model.verifier.normaliser.method,
    }


def _write_parts(connection: Connection, ref: ModelRef, model: Model) -> None:
    pairs = [member.pair for member in model.members]
    members = [
        {
            "model_id": ref.id,
            "position": position,
            "pair": pair.name,
            "classifier": pair.classifier.entry.spec.name,
            "feature": pair.feature.entry.spec.name,
            "settings": {"classifier": pair.classifier.settings, "feature": pair.feature.settings},
            "threshold": model.member_thresholds[position],
        }
        for position, pair in enumerate(pairs)
    ]
    connection.execute(schema.member.insert(), members)
    classes = [{"model_id": ref.id, "name": name} for name in model.classes]
    connection.execute(schema.model_class.insert(), classes)
