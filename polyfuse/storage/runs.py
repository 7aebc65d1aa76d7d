"""Records a run: its settings, data, metrics and every decision."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, count, islice, repeat
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.decision import REASONS
from polyfuse.core.findings import Finding, Findings, Row
from polyfuse.core.outcomes import Outcome
from polyfuse.core.uncertainty import Groups
from polyfuse.datasets.samples import Dataset
from polyfuse.storage import schema
from polyfuse.storage.database import Store, driver

_ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class CaseList:
    """What was decided on: the sample and time at which each recording, clip or segment starts."""

    kind: str
    samples: Ints
    starts: Floats
    #: For intervals: each one's speaker, or its group or row in a table.
    groups: Ints
    #: How many consecutive ones share some audio.
    overlap: int = 1

    def among(self, samples: Iterable[int]) -> Bools:
        """Say which cases are of some samples."""
        return np.isin(self.samples, list(samples))

    def take(self, cases: Ints) -> "CaseList":
        samples = self.samples[cases]
        starts = self.starts[cases]
        groups = self.groups[cases]
        return replace(self, samples=samples, starts=starts, groups=groups)


@dataclass(frozen=True)
class Split:
    """A dataset in its role, with the findings on it if it was scored."""

    name: str
    dataset: Dataset
    cases: CaseList | None = None
    findings: Findings | None = None
    #: The places of the samples that could not be read.
    unreadable: Collection[int] = ()

    @classmethod
    def scored(
        cls,
        name: str,
        dataset: Dataset,
        cases: CaseList,
        outcomes: Sequence[Outcome],
        unreadable: Collection[int] = (),
    ) -> "Split":
        findings = Findings.of(outcomes, Groups(cases.groups, cases.overlap))
        return cls(name, dataset, cases, findings, unreadable)


@dataclass(frozen=True)
class Run:
    command: str
    classes: Sequence[str]
    splits: Sequence[Split]
    settings: Mapping[str, Any]
    packages: Mapping[str, str]
    recipe: str | None = None
    seed: int | None = None
    #: What a search tried, as rows of the table `candidate`.
    candidates: Sequence[Row] = ()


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
    tried = [{"position": at, **each} for at, each in enumerate(run.candidates)]
    _write_dicts(connection, schema.candidate, tried, run_id=run_id)
    return run_id


def _write_split(connection: Connection, run_id: int, split: Split) -> None:
    dataset = split.dataset
    cases = split.cases
    row = schema.dataset.insert().values(
        run_id=run_id,
        split=split.name,
        source=dataset.source,
        fingerprint=dataset.fingerprint,
        unit=cases.kind if cases else None,
    )
    dataset_id = connection.execute(row).lastrowid
    samples = [
        (at, s.file, s.label, s.session, s.digest, s.start, s.end, s.channel, s.content)
        for at, s in enumerate(dataset.samples)
    ]
    _write_tuples(connection, schema.recording, ((dataset_id, *row) for row in samples))
    if cases:
        columns = cases.samples.tolist(), cases.starts.tolist()
        _write_rows(connection, schema.unit, dataset_id, *columns)
    if cases and split.findings:
        _write_findings(connection, dataset_id, split.findings, cases.among(split.unreadable))


def _write_findings(
    connection: Connection, dataset_id: int, findings: Findings, unreadable: Bools
) -> None:
    ids = [_write_finding(connection, dataset_id, each, unreadable) for each in findings.systems]
    _write_dicts(connection, schema.agreement, findings.agreements, dataset_id=dataset_id)
    differences = ((ids[ours], ids[theirs], *rest) for ours, theirs, *rest in findings.differences)
    _write_tuples(connection, schema.difference, differences)


def _write_finding(
    connection: Connection, dataset_id: int, finding: Finding, unreadable: Bools
) -> int:
    outcome = finding.outcome
    row = {
        "dataset_id": dataset_id,
        "system": outcome.system,
        "kind": outcome.kind,
        "correspondency": outcome.correspondency,
        "title": outcome.title,
        "samples": len(outcome.truth),
        "normalisation": outcome.normalisation,
        **(outcome.detection.figures() if outcome.detection else {}),
        **finding.figures,
    }
    result_id = connection.execute(schema.result.insert(), row).lastrowid
    _write_dicts(connection, schema.sweep, finding.sweep, result_id=result_id)
    _write_dicts(connection, schema.contribution, finding.contributions, result_id=result_id)
    winners = outcome.winners
    reasons = np.where(unreadable, REASONS.index("unreadable"), winners.reasons(outcome.threshold))
    columns = winners.best, winners.top, reasons
    _write_rows(connection, schema.decision, result_id, *(column.tolist() for column in columns))
    return result_id


def _write_dicts(connection: Connection, table: Table, rows: Sequence[Row], **owner: int) -> None:
    if rows:
        connection.execute(table.insert(), [row | owner for row in rows])


def _write_rows(connection: Connection, table: Table, owner: int, *columns: Iterable[Any]) -> None:
    """Insert (owner, position, *columns)."""
    _write_tuples(connection, table, zip(repeat(owner), count(), *columns))


def _write_tuples(connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
    """Insert through the driver, many rows a statement: a study has millions."""
    start, _, blanks = str(table.insert().compile(connection)).partition("VALUES")
    values = chain.from_iterable(rows)
    most_variables = driver(connection).getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
    rows_at_once = min(_ROWS_AT_ONCE, most_variables // len(table.c))
    while batch := list(islice(values, rows_at_once * len(table.c))):
        statement = f"{start} VALUES {','.join([blanks] * (len(batch) // len(table.c)))}"
        driver(connection).execute(statement, batch)
