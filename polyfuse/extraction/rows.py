"""The rows of a folder of tables, or of DataFrames. Each is one unit, and they are read in bulk."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part
from polyfuse.core.recipe import Recipe
from polyfuse.core.views import TableView
from polyfuse.datasets import checks, nouns
from polyfuse.datasets.data_frames import by_view
from polyfuse.datasets.folds import Folds, group_folds, numbered
from polyfuse.datasets.labels import require_clear_labels
from polyfuse.datasets.loading import existing_paths
from polyfuse.datasets.samples import ENROLLED, Dataset, Sample
from polyfuse.datasets.shared_rows import first_copied
from polyfuse.datasets.sources import Source, TableSource, open_source
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.extraction.extractors import checked_frames
from polyfuse.extraction.kind import Done, Extracted, InputKind, Pass, T
from polyfuse.extraction.units import Block, Units, stacked

if TYPE_CHECKING:
    from polyfuse.extraction.feature_cache import FeatureCache

log = logging.getLogger(__name__)

_ROWS_A_TASK = 20_000
_SCORES_A_TASK = 2_000_000


@dataclass(frozen=True)
class Rows(InputKind):
    nouns = nouns.OF_ROWS
    stored_as = "row"
    expects_strangers = False
    most_tuning_scores = 30_000_000
    few_samples = 5000

    def accepted(self, source: Source) -> Source:
        if not isinstance(source, TableSource):
            raise self._other_kind(source, "files", "a folder of tables")
        source.tables.read_by(feature.new() for feature in self.features)
        return source

    def listed(self, inputs: Any, channel: int | None = None, rate: Any = None) -> list[Sample]:
        """Take folders, a dict of DataFrames by view, or the DataFrame of a model's one view."""
        is_one = isinstance(inputs, str | os.PathLike) or hasattr(inputs, "keys")
        several = not is_one and isinstance(inputs, Iterable) and not hasattr(inputs, "shape")
        opened = map(self._opened, inputs if several else [inputs])
        return [row for tables in opened for row in tables.unlabelled()]

    def listed_alone(self, given: Any, channel: int | None, rate: Any) -> list[Sample]:
        return self.listed(given)

    def answer(self, answers: list[T]) -> list[T]:
        return answers

    def to_enrol(self, label: str, inputs: Any, channel: int | None, rate: Any) -> Dataset:
        folder, *more = existing_paths(inputs)
        if more or not isinstance(source := open_source(folder), TableSource):
            raise UsageError(
                "This model reads tables. Give one folder of them, with its labels.csv."
            )
        if not (rows := self.accepted(source).dataset("train").of_classes({label})):
            raise DataError(f"{folder} has no rows labelled {label}.")
        return replace(rows, source=ENROLLED)

    def first_shared(self, ours: Dataset, theirs: Iterable[Sample]) -> tuple[Sample, Sample] | None:
        """Stores of format 0002 and earlier have only each row's digest."""
        theirs = list(theirs)
        copy = first_copied(ours.samples, [row for row in theirs if row.content])
        return copy or checks.first_shared(ours.samples, [row for row in theirs if not row.content])

    def require_files(self) -> None:
        raise UsageError("This model reads tables, and this takes files.")

    def map(
        self, function: Callable[[Extracted], T], samples: Sequence[Sample], how: Pass
    ) -> Iterator[Done[T]]:
        """The tables stay in this process, which sends only features, and only to be scored."""
        runs = _runs(samples, how.classes or 1)
        tasks = ((self._extracted(samples, run),) for run in runs)
        results: Iterable[T] = starmap(function, tasks)
        if how.workers and how.classes:
            here = len(samples) <= _ROWS_A_TASK
            results = how.workers.map(function, tasks, how.description, count=len(runs), here=here)
        return (Done(run, result) for run, result in zip(runs, results, strict=True))

    def task_sizes(self, units: Units) -> Floats:
        return np.full(len(units), 1 / _ROWS_A_TASK)

    def timed_work(
        self, feature: Part[Extractor], samples: Sequence[Sample]
    ) -> tuple[Callable[[], Frames], float]:
        return partial(_frames, samples[:1000], feature), len(samples[:1000]) / 1000

    def adapted(
        self, recipe: Recipe, datasets: Sequence[Dataset], features: "FeatureCache"
    ) -> Recipe:
        return structs.replace(recipe.closed_unless(False), speeds=())

    def require_trainable(self, dataset: Dataset) -> None:
        tables = _tables_of(dataset.samples[0])
        require_clear_labels(tables.folder, (row.label for row in dataset.samples))
        if any(feature.component is not TableView for feature in self.features):
            # A model does not record which columns such an extractor saw, so it sees them all.
            for view in tables.views.values():
                if not view.is_text():
                    view.require_no_row_numbers()

    def sessions(self, dataset: Dataset) -> Ints:
        """A group may hold several classes, and a row that has no group is its own."""
        return numbered([(row.session, "" if row.session else row.id) for row in dataset.samples])

    def groups(self, dataset: Dataset) -> Ints:
        sessions = self.sessions(dataset)
        return sessions if sessions.any() else np.arange(len(dataset))

    def folds(self, dataset: Dataset, units: Units, count: int) -> Folds:
        return group_folds(dataset, self.sessions(dataset), count)

    def _opened(self, given: Any) -> TableFolder:
        """Read only the tables that the features need."""
        views = [feature for feature in self.features if feature.component is TableView]
        named = {str(feature.settings["table"]) for feature in views}
        if not isinstance(given, str | os.PathLike):
            given = by_view(given, named)
        elif not (given := Path(*existing_paths(given))).is_dir():
            raise DataError(f"This model reads tables. Give their folder, and not {given}.")
        tables = TableFolder(given, named if len(views) == len(self.features) else None)
        if absent := sorted(named - tables.views.keys()):
            log.warning("%s has no table %s; the others decide.", tables.folder, listing(absent))
        return tables

    def _extracted(self, samples: Sequence[Sample], run: range) -> Extracted:
        rows = samples[run.start : run.stop]
        frames = {feature.name: _frames(rows, feature) for feature in self.features}
        return Extracted(run, self.features, [Block(Units.one_each(len(rows)), frames)])


def _runs(samples: Sequence[Sample], classes: int) -> list[range]:
    """Cut the rows' places into tasks, each within one folder."""
    step = min(_ROWS_A_TASK, _SCORES_A_TASK // classes)
    runs: list[range] = []
    for _, rows in groupby(samples, key=_tables_of):
        start = runs[-1].stop if runs else 0
        places = range(start, start + len(list(rows)))
        runs += [places[at : at + step] for at in range(0, len(places), step)]
    return runs


def _frames(rows: Sequence[Sample], feature: Part[Extractor]) -> Frames:
    """Return a feature of some rows of one folder."""
    tables, extractor = _tables_of(rows[0]), feature.new()
    if not isinstance(extractor, TableView):
        found = (checked_frames(feature, extractor, row) for row in tables.rows(rows))
        return stacked(feature, [each.values for each in found])
    values = tables.values(extractor)[[row.row for row in rows]]
    present = ~np.isnan(values[:, 0])
    stops = present.cumsum()
    return Frames(values[present], stops - present, stops)


def _tables_of(row: Sample) -> TableFolder:
    assert isinstance(row.table, TableFolder)
    return row.table
