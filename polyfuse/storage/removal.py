"""Deletes models and runs, and purges a speaker from a model. Neither leaves bytes behind."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, exists, func, or_, select, tuple_, update

from polyfuse.core.errors import UsageError
from polyfuse.storage import schema
from polyfuse.storage.chunks import write_chunks
from polyfuse.storage.database import Store, driver
from polyfuse.storage.mentions import mentions
from polyfuse.storage.model_format import describe_model
from polyfuse.storage.models import StoredModel
from polyfuse.storage.names import ModelRef, find_versions, name_digest, require_run
from polyfuse.storage.premises import OutdatedError
from polyfuse.storage.rows import among
from polyfuse.storage.state import pack
from polyfuse.storage.values import typed


@dataclass(frozen=True)
class Holders:
    """The models that have a class of some name, and the runs that list recordings under it."""

    models: list[ModelRef]
    runs: list[int]


def delete_stored(store: Store, name: str | None, runs: Sequence[int], cache: bool) -> list[str]:
    """Delete a model's versions, runs, and all reusable work. Returns the versions."""
    with store.reading():  # Fails if there is no store, which writing would create.
        pass
    with store.writing() as connection:
        refs = [] if name is None else find_versions(connection, name)
        for run in runs:
            _delete_run(connection, run, refs)
        for ref in refs:
            _delete_model(connection, ref)
        if cache:
            connection.execute(delete(schema.cache))
    store.compact()
    return [str(ref) for ref in refs]


def _delete_model(connection: Connection, ref: ModelRef) -> None:
    classes = connection.scalars(select(schema.model_class.c.name).filter_by(model_id=ref.id))
    _drop_cached(connection, [*classes, *_labels(connection, schema.run.c.model_id == ref.id)])
    connection.execute(delete(schema.model).filter_by(id=ref.id))
    row = {"id": ref.id, "name_digest": name_digest(ref.name), "version": ref.version}
    connection.execute(schema.deleted_model.insert(), row)


def _delete_run(connection: Connection, run: int, going: Sequence[ModelRef]) -> None:
    require_run(driver(connection), run)
    query = "select name || '@' || version from models where run = ?"
    made = connection.exec_driver_sql(query, (run,)).scalar()
    if made is not None and made not in map(str, going):
        # Its list of recordings is what keeps the model from being tested on its training data.
        raise UsageError(f"Run {run} made {made}, and goes only with it. Delete the model.")
    runs = schema.run.c
    _drop_cached(connection, _labels(connection, (runs.id == run) & runs.model_id.is_(None)))
    connection.execute(delete(schema.run).filter_by(id=run))


def _labels(connection: Connection, of_runs: ColumnElement[bool]) -> Iterable[str]:
    query = select(schema.recording.c.label).join_from(schema.recording, schema.dataset)
    query = query.join_from(schema.dataset, schema.run).where(of_runs)
    return connection.scalars(query.distinct()).all()


def holders_of(store: Store, label: str) -> Holders:
    with store.reading() as connection:
        runs = select(schema.dataset.c.run_id).join(schema.recording).filter_by(label=label)
        return Holders(_models_with(connection, label), sorted(set(connection.scalars(runs))))


def versions_naming(store: Store, name: str, label: str) -> list[int]:
    """Return the versions of a model that have a label as a class, or in their runs or turns."""
    models = schema.model.c
    naming = or_(
        models.id.in_(select(schema.model_class.c.model_id).filter_by(name=label)),
        models.id.in_(select(schema.run.c.model_id).join(schema.label).filter_by(name=label)),
        models.id.in_(select(schema.timeline.c.model_id).join(schema.turn).filter_by(label=label)),
    )
    query = select(models.version).where(models.name == name, naming).order_by(models.version)
    with store.reading() as connection:
        return typed(connection.scalars(query).all(), list[int])


def purge(store: Store, name: str, label: str, cleaned: Sequence[StoredModel]) -> None:
    """Replace versions by copies that lack a class, and drop all their records of it."""
    ids = [stored.ref.id for stored in cleaned]
    packed = [pack(describe_model(stored.model)) for stored in cleaned]
    with store.writing() as connection:
        holding = [ref for ref in _models_with(connection, label) if ref.name == name]
        sizes = select(schema.model.c.classes).where(among(schema.model.c.id, ids))
        sizes = sizes.order_by("version")
        unchanged = connection.scalars(sizes).all() == [len(s.model.classes) + 1 for s in cleaned]
        if [ref.id for ref in holding] != ids or not unchanged:
            raise OutdatedError.of(name)
        for model_id, data in zip(ids, packed, strict=True):
            _replace(connection, model_id, label, data)
        _drop_timelines(connection, name, label)
        _purge_runs(connection, name, label)
        _drop_cached(connection, [label])
    store.compact()


def _models_with(connection: Connection, label: str) -> list[ModelRef]:
    models = schema.model.c
    query = select(models.id, models.name, models.version, models.kind).join(schema.model_class)
    query = query.where(schema.model_class.c.name == label)
    rows = connection.execute(query.order_by(models.name, models.version))
    return [ModelRef(*row) for row in rows]


def _replace(connection: Connection, model_id: int, label: str, data: bytes) -> None:
    connection.execute(delete(schema.model_chunk).filter_by(model_id=model_id))
    write_chunks(connection, schema.model_chunk, model_id, data)
    connection.execute(delete(schema.model_class).filter_by(model_id=model_id, name=label))
    fewer = schema.model.c.classes - 1
    connection.execute(update(schema.model).filter_by(id=model_id).values(classes=fewer))


def _drop_timelines(connection: Connection, name: str, label: str) -> None:
    """Drop those that name the speaker, in a turn or in the path, or are of their recordings."""
    timeline = schema.timeline.c
    classes = schema.model_class.c
    versions = select(schema.model.c.id).filter_by(name=name)
    rest = select(classes.name).where(classes.model_id.in_(versions), classes.name != label)
    others = typed(connection.scalars(rest.distinct()).all(), list[str])
    stored = select(timeline.sample).where(timeline.model_id.in_(versions))
    samples = typed(connection.scalars(stored).all(), list[str])
    theirs = or_(
        timeline.id.in_(select(schema.turn.c.timeline_id).filter_by(label=label)),
        timeline.sample.in_(select(schema.recording.c.path).filter_by(label=label)),
        among(timeline.sample, (each for each in samples if mentions(each, label, others))),
    )
    connection.execute(delete(schema.timeline).where(timeline.model_id.in_(versions), theirs))


def _purge_runs(connection: Connection, name: str, label: str) -> None:
    runs = select(schema.run.c.id).join(schema.model).filter_by(name=name)
    datasets = select(schema.dataset.c.id).where(schema.dataset.c.run_id.in_(runs))
    recording = schema.recording.c
    unit = schema.unit.c
    decision = schema.decision.c
    theirs = recording.label == label, recording.dataset_id.in_(datasets)
    their_units = tuple_(unit.dataset_id, unit.recording).in_(
        select(recording.dataset_id, recording.position).where(*theirs)
    )
    of_results = schema.result.c.dataset_id == unit.dataset_id
    their_decisions = tuple_(decision.result_id, decision.position).in_(
        select(schema.result.c.id, unit.position).where(of_results, their_units)
    )
    emptied = ~exists().where(recording.dataset_id == schema.dataset.c.id)
    bare = ~exists().where(schema.dataset.c.run_id == schema.run.c.id)
    for statement in (
        delete(schema.decision).where(their_decisions),
        delete(schema.unit).where(their_units),
        delete(schema.recording).where(*theirs),
        delete(schema.label).where(schema.label.c.name == label, schema.label.c.run_id.in_(runs)),
        delete(schema.dataset).where(schema.dataset.c.run_id.in_(runs), emptied),
        # An evaluation on this speaker alone, whose command may name them.
        delete(schema.run).where(
            schema.run.c.id.in_(runs), schema.run.c.command.in_(("evaluate", "verify")), bare
        ),
    ):
        connection.execute(statement)


def _drop_cached(connection: Connection, labels: Iterable[str]) -> None:
    held = func.json_each(schema.cache.c.classes).table_valued("value")
    connection.execute(delete(schema.cache).where(exists().where(among(held.c.value, labels))))
