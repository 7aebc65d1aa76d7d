"""Stores models under a name and a version. Only forgetting a speaker ever changes one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Select, func, select

from polyfuse.core.errors import StoreError, UsageError
from polyfuse.core.model import Model
from polyfuse.core.parts import Encoder, correspondency_name
from polyfuse.core.registry import Registry
from polyfuse.datasets.samples import ENROLLED, Dataset, Sample
from polyfuse.storage import schema
from polyfuse.storage.chunks import read_chunks, require_within_limit, write_chunks
from polyfuse.storage.database import Store
from polyfuse.storage.formats import FIRST_REVISION
from polyfuse.storage.model_format import FORMAT, describe_model, require_restorable, restore_model
from polyfuse.storage.model_validation import MOST_MEMBERS
from polyfuse.storage.names import ModelRef, find_model, name_digest
from polyfuse.storage.premises import OutdatedError as OutdatedError
from polyfuse.storage.provenance import safe_command
from polyfuse.storage.rows import read_rows
from polyfuse.storage.runs import Run, Split, now, write_run
from polyfuse.storage.state import pack, unpack
from polyfuse.storage.values import TooLargeError, typed

_SAMPLE_COLUMNS = ("label", "session", "start", "end", "channel", "digest", "content")
_USES = {"classes": "names speakers or classes", "scores": "fuses score files"}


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

    def enrolled(self) -> list[Sample]:
        """Return the samples that came by `enroll`."""
        datasets = (each.dataset for each in self.splits if each.name == "train")
        return [s for each in datasets if each.source == ENROLLED for s in each.samples]


def save_model(
    store: Store, name: str, model: Model, run: Run, newest: StoredModel | None = None
) -> tuple[ModelRef, int]:
    """Add the next version of a name with the run that made it, and return both.

    A model that builds on the `newest` version is refused if that has changed meanwhile.
    """
    require_restorable(model)
    data = packed(describe_model(model))
    with store.writing() as connection:
        if newest is not None and find_model(connection, name) != newest.ref:
            raise OutdatedError.of(name)
        ref = add_model(connection, name, model, data)
        return ref, write_run(connection, run, ref.id)


def packed(data: dict[str, Any]) -> bytes:
    """Refuse a model that could not be opened again."""
    try:
        require_within_limit(len(whole := pack(data)))
    except TooLargeError as error:
        raise StoreError(
            f"The model is too large: {error}. Use fewer members, or smaller settings."
        ) from None
    if len(data.get("members", ())) > MOST_MEMBERS:
        raise StoreError(f"A model can have at most {MOST_MEMBERS:,} members. Use fewer.")
    return whole


def add_model(connection: Connection, name: str, model: Model, data: bytes) -> ModelRef:
    ref = add_version(connection, name, "classes", data, **_columns(model))
    _write_parts(connection, ref, model)
    return ref


def stored_model(store: Store, name: str, encoder: Encoder = None) -> StoredModel:
    """Load `NAME@2`, or the newest version of `NAME`."""
    with stored_data(store, name, "classes") as (ref, data):
        return StoredModel(ref, restore_model(data, Registry(), encoder))


@contextmanager
def stored_data(store: Store, name: str, kind: str) -> Iterator[tuple[ModelRef, dict[str, Any]]]:
    """Give a model's plain data, and report any trouble in using it as damage."""
    with store.reading(oldest=FIRST_REVISION) as connection:
        ref = find_model(connection, name)
        if ref.kind != kind:
            raise UsageError(f"The model {ref} {_USES[ref.kind]}. Name one that {_USES[kind]}.")
        whole = read_model(connection, ref)
        classes = _class_count(connection, ref)
        store.rely_on(connection, ref.name, ref.id)
    with damage_named(ref):
        data = unpacked(ref, whole)
        if kind == "classes" and len(data["classes"]) != classes:
            raise ValueError("it does not have the classes that the store lists")
        yield ref, data


def read_model(connection: Connection, ref: ModelRef) -> bytes:
    try:
        return read_chunks(connection, schema.model_chunk, ref.id)
    except TooLargeError as error:
        raise StoreError(f"The model {ref} is too large: {error}. Train a smaller one.") from None


def unpacked(ref: ModelRef, whole: bytes) -> dict[str, Any]:
    data = unpack(whole)
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise ValueError("it has no format")
    if data["format"] > FORMAT:
        raise StoreError(f"The model {ref} is from a newer polyfuse. Upgrade polyfuse.")
    return data


@contextmanager
def damage_named(ref: ModelRef) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(
            f"The model {ref} is damaged ({error!s:.200}). Use another version, or train it again."
        ) from None


def add_version(
    connection: Connection, name: str, kind: str, data: bytes, **columns: Any
) -> ModelRef:
    """Take an id and a version that no model has had, so that each means one model for good."""
    kept = schema.model.c
    gone = schema.deleted_model.c

    def after(*queries: Select[Any]) -> int:
        return max(typed(connection.scalar(query) or 0, int) for query in queries) + 1

    number = after(select(func.max(kept.id)), select(func.max(gone.id)))
    version = after(
        select(func.max(kept.version)).where(kept.name == name),
        select(func.max(gone.version)).where(gone.name_digest == name_digest(name)),
    )
    row = {"id": number, "name": name, "version": version, "kind": kind, "created": now()}
    connection.execute(schema.model.insert(), {**columns, **row})
    write_chunks(connection, schema.model_chunk, number, data)
    return ModelRef(number, name, version, kind)


def read_origin(store: Store, ref: ModelRef) -> Origin:
    runs = schema.run.c
    datasets = schema.dataset.c
    with store.reading() as connection:
        query = select(runs.id, runs.recipe, runs.settings).where(runs.model_id == ref.id)
        if (row := connection.execute(query.order_by(runs.id)).first()) is None:
            return Origin(None, "", [])
        run, recipe, settings = typed(tuple(row), tuple[int, str | None, dict[str, Any]])
        used = select(datasets.id, datasets.split, datasets.source).where(datasets.run_id == run)
        rows = [tuple(row) for row in connection.execute(used.order_by(datasets.id))]
        splits = [
            Split(split, _dataset(connection, number, source))
            for number, split, source in typed(rows, list[tuple[int, str, str]])
        ]
    return Origin(recipe, safe_command(settings.get("command")), splits)


def _class_count(connection: Connection, ref: ModelRef) -> object:
    return connection.scalar(select(schema.model.c.classes).filter_by(id=ref.id))


def _dataset(connection: Connection, dataset_id: int, source: str) -> Dataset:
    rows = read_rows(connection, schema.recording, schema.recording.c.dataset_id == dataset_id)
    samples = (
        Sample(Path(row["path"]), **{name: row[name] for name in _SAMPLE_COLUMNS}) for row in rows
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
