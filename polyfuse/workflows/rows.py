"""Features of table rows, a whole dataset at a time."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polyfuse.core.arrays import Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.frames import Frames
from polyfuse.core.model import Model
from polyfuse.core.parts import Part
from polyfuse.core.scoring import Scoring
from polyfuse.core.views import TableView
from polyfuse.datasets.data_frames import by_view
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.workflows.bank import Clips
from polyfuse.workflows.extraction import checked_frames
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 20_000
_SCORES_AT_ONCE = 2_000_000


class RowBank:
    """Stands in for `FeatureBank`. Each row is one clip, of unit length."""

    batch = _ROWS_AT_ONCE

    def clips(self, dataset: Dataset) -> Clips:
        ones = np.ones(len(dataset))
        return Clips(np.arange(len(dataset)), ones - 1, ones, ones)

    def counts(self, dataset: Dataset, feature: Part[Extractor]) -> Ints:
        """Count the frames to train on."""
        if feature.component is not TableView:
            # A model does not record which columns such an extractor saw, so it sees them all.
            for view in _table_of(dataset.samples).views.values():
                if not view.is_text():
                    view.require_no_row_numbers()
        return self.frames(dataset, feature).counts

    def frames(
        self, dataset: Dataset, feature: Part[Extractor], clips: Ints | None = None
    ) -> Frames:
        rows = dataset if clips is None else dataset.take(clips.tolist())
        return row_frames(rows.samples, feature)


def row_frames(samples: Sequence[Sample], feature: Part[Extractor]) -> Frames:
    """Return a feature of some rows of one folder."""
    table = _table_of(samples)
    extractor = feature.new()
    if not isinstance(extractor, TableView):
        return Frames.stack(
            [checked_frames(feature, extractor, row).values for row in table.rows(samples)]
        )
    values = table.values(extractor)[[sample.row for sample in samples]]
    present = ~np.isnan(values[:, 0])
    stops = present.cumsum()
    return Frames(values[present], stops - present, stops)


def _table_of(samples: Sequence[Sample]) -> TableFolder:
    table = samples[0].table
    assert isinstance(table, TableFolder)
    return table


def open_tables(model: Model, tables: Any) -> TableFolder:
    """Read the tables that a model needs: a folder's, a dict of DataFrames, or its one view's."""
    views = [feature for feature in model.features if feature.component is TableView]
    named = {str(feature.settings["table"]) for feature in views}
    if isinstance(tables, str | os.PathLike):
        if not (tables := Path(tables)).is_dir():
            raise DataError(f"This model reads tables. Give their folder, and not {tables}.")
    else:
        tables = by_view(tables, named)
    table = TableFolder(tables, named if len(views) == len(model.features) else None)
    if absent := sorted(named - table.views.keys()):
        log.warning("%s has no table %s; the others decide.", table.folder, listing(absent))
    return table


def scored_rows(
    model: Model, folders: Iterable[Any], workers: Workers
) -> Iterator[tuple[list[Sample], Scoring]]:
    """Yield the rows of whatever `open_tables` takes, a batch at a time, with their scores."""
    for folder in folders:
        samples = open_tables(model, folder).unlabelled()
        step = min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // len(model.classes))
        batches = [samples[start : start + step] for start in range(0, len(samples), step)]
        tasks = (({f.name: row_frames(batch, f) for f in model.features},) for batch in batches)
        here = len(samples) <= _ROWS_AT_ONCE
        done = workers.map(model.score, tasks, "Scoring", count=len(batches), here=here)
        yield from zip(batches, done, strict=True)
