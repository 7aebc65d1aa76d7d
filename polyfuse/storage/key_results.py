"""Records how systems did on a list of trials that says which are targets."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from polyfuse.core.findings import Row
from polyfuse.datasets.samples import Sample
from polyfuse.storage import schema
from polyfuse.storage.runs import Run, write_run

_RECORDING_COLUMNS = ("label", "session", "digest", "start", "end", "channel")


@dataclass(frozen=True)
class KeyResults:
    split: str
    source: str
    fingerprint: str
    trials: int
    #: Each system's names and figures, as a row of the table `result`.
    systems: Sequence[Row]
    #: The recordings whose speakers are known, by which `forget` finds the run.
    recordings: Sequence[Sample] = ()


def write_key_run(connection: Connection, run: Run, model_id: int, results: KeyResults) -> int:
    """Store a run, and return its number."""
    run_id = write_run(connection, run, model_id)
    key = {"split": results.split, "source": results.source, "fingerprint": results.fingerprint}
    dataset = connection.execute(
        schema.dataset.insert(), {"run_id": run_id, "unit": "trial", **key}
    )
    owner = {"dataset_id": dataset.lastrowid}
    for system in results.systems:
        connection.execute(schema.result.insert(), {**owner, "samples": results.trials, **system})
    recordings = [
        {**owner, "position": at, "path": sample.file}
        | {column: getattr(sample, column) for column in _RECORDING_COLUMNS}
        for at, sample in enumerate(results.recordings)
    ]
    if recordings:
        connection.execute(schema.recording.insert(), recordings)
    return run_id
