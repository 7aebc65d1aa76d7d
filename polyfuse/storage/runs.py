"""Records a run: its settings, data, metrics and every decision."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import count, repeat
from typing import Any

from sqlalchemy import Connection, Table

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.outcomes import Outcome
from polyfuse.datasets.samples import Dataset
from polyfuse.storage import schema
from polyfuse.storage.database import Store, driver


@dataclass(frozen=True)
class UnitList:
    """What was decided on: the sample and time at which each recording, clip or segment starts."""

    kind: str
    samples: Ints
    starts: Floats


@dataclass(frozen=True)
class Split:
    """A dataset in its role, with the outcomes on it if it was scored."""

    name: str
    dataset: Dataset
    units: UnitList | None = None
    outcomes: Sequence[Outcome] = ()


@dataclass(frozen=True)
class Run:
    command: str
    classes: Sequence[str]
    splits: Sequence[Split]
    settings: Mapping[str, Any]
    packages: Mapping[str, str]
    recipe: str | None = None
    seed: int | None = None


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")


def save_run(store: Store, run: Run, model_id: int | None = None) -> int:
    """Store a run, and return its number."""
    with store.writing() as connection:
        return write_run(connection, run, model_id)


def write_run(connection: Connection, run: Run, model_id: int | None) -> int:
    row = schema.run.insert().values(
        model_id=model_id,
        command=run.command,
        created=now(),
        settings=run.settings,
        packages=run.packages,
        recipe=run.recipe,
        seed=run.seed,
    )
    run_id = connection.execute(row).lastrowid
    _write_rows(connection, schema.label, run_id, run.classes)
    for split in run.splits:
        _write_split(connection, run_id, split)
    return run_id


def _write_split(connection: Connection, run_id: int, split: Split) -> None:
    dataset, units = split.dataset, split.units
    row = schema.dataset.insert().values(
        run_id=run_id,
        split=split.name,
        source=dataset.source,
        fingerprint=dataset.fingerprint,
        unit=units.kind if units else None,
    )
    dataset_id = connection.execute(row).lastrowid
    samples = [(s.file, s.label, s.session, s.digest, s.start, s.end) for s in dataset.samples]
    _write_rows(connection, schema.recording, dataset_id, *zip(*samples, strict=True))
    if units:
        columns = units.samples.tolist(), units.starts.tolist()
        _write_rows(connection, schema.unit, dataset_id, *columns)
    for outcome in split.outcomes:
        _write_outcome(connection, dataset_id, outcome)


def _write_outcome(connection: Connection, dataset_id: int, outcome: Outcome) -> None:
    row = {
        "dataset_id": dataset_id,
        "system": outcome.system,
        "kind": outcome.kind,
        "correspondency": outcome.correspondency,
        "title": outcome.title,
        "accuracy": outcome.accuracy,
        "samples": len(outcome.truth),
        "normalisation": outcome.normalisation,
        "false_accept": outcome.false_accept,
        "false_reject": outcome.false_reject,
        **asdict(outcome.rates),
        **(vars(outcome.detection) if outcome.detection else {}),
    }
    result_id = connection.execute(schema.result.insert(), row).lastrowid
    sweep = [{"result_id": result_id, **asdict(rates)} for rates in outcome.sweep()]
    connection.execute(schema.sweep.insert(), sweep)
    winners = outcome.winners
    columns = winners.best, winners.top, winners.reasons(outcome.threshold)
    _write_rows(connection, schema.decision, result_id, *(column.tolist() for column in columns))


def _write_rows(connection: Connection, table: Table, owner: int, *columns: Iterable[Any]) -> None:
    """Insert (owner, position, *columns) through the driver: a study has millions of rows."""
    statement = str(table.insert().compile(connection))
    driver(connection).executemany(statement, zip(repeat(owner), count(), *columns))
