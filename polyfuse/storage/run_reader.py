"""Reads one run for a report. A study has millions of decisions, so those come on request."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, exists, func, select, text

from polyfuse.core.errors import StoreError
from polyfuse.storage import schema
from polyfuse.storage.names import find_versions
from polyfuse.storage.rows import among

_DATASETS = """
    select split, source, fingerprint, count(path) as samples, count(distinct label) as classes
    from dataset left join recording on recording.dataset_id = dataset.id
    where run_id = :run group by dataset.id order by dataset.id
"""
_TRAINING = """
    select run, seed, json_extract(settings, '$.command') as command from runs
    where model = :model and run < :run and seed is not null
"""
_RIGHT_ANSWERS = """
    select position, sum(best is truth) from decisions
    where result in (select value from json_each(:results)) group by position
"""


def newest_run(connection: Connection) -> int:
    number: int | None = connection.scalar(select(func.max(schema.run.c.id)))
    if number is None:
        raise StoreError("The store has no runs. Run `polyfuse train` or `polyfuse compare` first.")
    return number


def runs_of_model(connection: Connection, name: str) -> list[int]:
    """Return a model's runs that have results, or else its newest run."""
    versions = [ref.id for ref in find_versions(connection, name)]
    run = schema.run.c
    has_results = exists().where(
        schema.dataset.c.run_id == run.id, schema.result.c.dataset_id == schema.dataset.c.id
    )
    query = select(run.id, has_results).where(among(run.model_id, versions)).order_by(run.id)
    if not (runs := connection.execute(query).all()):
        raise StoreError(f"{name} has no runs. Measure it with `polyfuse evaluate` first.")
    return [number for number, is_measured in runs if is_measured] or [runs[-1].id]


class RunReader:
    """Rows of the documented views, with their columns as attributes."""

    def __init__(self, connection: Connection, run: int) -> None:
        self._connection = connection
        # Python's integers outgrow SQLite's.
        if run.bit_length() > 63 or not (found := self._view("runs", run=run)):
            raise StoreError(f"The store has no run {run}. See `polyfuse results`.")
        [self.about] = found
        self.settings = json.loads(self.about.settings)
        self.packages = json.loads(self.about.packages)
        #: The earlier run, if any, that trained this one's model.
        self.training = self._rows(_TRAINING, model=self.about.model, run=run)
        self.datasets = self._rows(_DATASETS, run=run)
        self.results = sorted(self._view("results", run=run), key=lambda row: row.result)
        self.candidates = self._view("candidates", run=run)

    def agreements(self, split: str) -> Sequence[Any]:
        return self._view("agreements", run=self.about.run, split=split)

    def contributions(self, result: int) -> Sequence[Any]:
        return self._view("contributions", result=result)

    def differences(self, result: int) -> Sequence[Any]:
        return self._view("differences", result=result, metric="accuracy")

    def curve(self, result: int) -> Any:
        return self._connection.scalar(select(schema.result.c.curve).filter_by(id=result))

    def decisions(self, result: int) -> Sequence[Any]:
        columns = "position, sample, start, truth, best, reason, support"
        return self._view("decisions", columns, result=result)

    def right_answers(self, results: Sequence[int]) -> dict[int, int]:
        """Count how many of some systems got each unit right, by its position."""
        return defaultdict(int, self._rows(_RIGHT_ANSWERS, results=json.dumps(results)))

    def _view(self, name: str, columns: str = "*", **wanted: object) -> Sequence[Any]:
        conditions = " and ".join(f"{column} = :{column}" for column in wanted)
        return self._rows(f"select {columns} from {name} where {conditions}", **wanted)

    def _rows(self, sql: str, **values: object) -> Sequence[Any]:
        return self._connection.execute(text(sql), values).all()
