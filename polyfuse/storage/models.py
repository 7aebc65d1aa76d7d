"""Stores models under a name and a version. A version, once written, is never replaced."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, func, select

from polyfuse.core.errors import StoreError
from polyfuse.core.model import Model
from polyfuse.core.parts import correspondency_name
from polyfuse.core.registry import Registry
from polyfuse.datasets.samples import Sample
from polyfuse.storage import schema
from polyfuse.storage.chunks import read_chunks, write_chunks
from polyfuse.storage.database import Store
from polyfuse.storage.model_format import FORMAT, describe_model, restore_model
from polyfuse.storage.names import ModelRef, find_model
from polyfuse.storage.runs import Run, now, write_run
from polyfuse.storage.state import pack, unpack


@dataclass(frozen=True)
class StoredModel:
    ref: ModelRef
    model: Model


def save_model(store: Store, name: str, model: Model, run: Run) -> tuple[ModelRef, int]:
    """Add the next version of a name with the run that made it, and return both."""
    data = pack(describe_model(model))
    with store.writing() as connection:
        ref = _write_model(connection, name, model)
        write_chunks(connection, schema.model_chunk, ref.id, data)
        return ref, write_run(connection, run, ref.id)


def load_model(store: Store, name: str, registry: Registry) -> StoredModel:
    """Load `NAME@2`, or the newest version of `NAME`."""
    with store.reading() as connection:
        ref = find_model(connection, name)
        packed = read_chunks(connection, schema.model_chunk, ref.id)
    try:
        data = unpack(packed)
        if data["format"] > FORMAT:
            raise StoreError(f"The model {ref} is from a newer polyfuse. Upgrade polyfuse.")
        return StoredModel(ref, restore_model(data, registry))
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(
            f"The model {ref} is damaged ({error}). Use another version, or train it again."
        ) from None


def samples_behind(store: Store, ref: ModelRef, split: str) -> list[Sample]:
    """Return the samples that a model was trained or tuned on."""
    rows = schema.recording.c
    query = (
        select(rows.path, rows.start, rows.end, rows.digest)
        .select_from(schema.recording.join(schema.dataset).join(schema.run))
        .where(schema.run.c.model_id == ref.id, schema.dataset.c.split == split)
    )
    with store.reading() as connection:
        found = connection.execute(query).all()
    return [
        Sample(Path(row.path), start=row.start, end=row.end, digest=row.digest) for row in found
    ]


def _write_model(connection: Connection, name: str, model: Model) -> ModelRef:
    newest = select(func.max(schema.model.c.version)).where(schema.model.c.name == name)
    version = (connection.scalar(newest) or 0) + 1
    row = schema.model.insert().values(
        name=name,
        version=version,
        created=now(),
        combiner=model.fusion.part.name,
        correspondency=correspondency_name(member.pair for member in model.members),
        classes=len(model.classes),
        threshold=model.threshold,
    )
    ref = ModelRef(connection.execute(row).lastrowid, name, version)
    _write_members(connection, ref, model)
    return ref


def _write_members(connection: Connection, ref: ModelRef, model: Model) -> None:
    pairs = [member.pair for member in model.members]
    rows = [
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
    connection.execute(schema.member.insert(), rows)
