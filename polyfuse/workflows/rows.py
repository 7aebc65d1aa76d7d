"""Features of table rows, a whole dataset at a time."""

from collections.abc import Sequence

import numpy as np

from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part
from polyfuse.core.views import TableView
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.workflows.bank import Clips
from polyfuse.workflows.extraction import checked_frames


class RowBank:
    """Stands in for `FeatureBank`. Each row is one clip, of unit length."""

    def clips(self, dataset: Dataset) -> Clips:
        ones = np.ones(len(dataset))
        return Clips(np.arange(len(dataset)), ones - 1, ones, ones)

    def frames(self, dataset: Dataset, feature: Part[Extractor]) -> Frames:
        return self.of(dataset.samples, feature)

    def of(self, samples: Sequence[Sample], feature: Part[Extractor]) -> Frames:
        """Return a feature of some rows of one folder."""
        table, extractor = samples[0].table, feature.new()
        assert isinstance(table, TableFolder)
        if not isinstance(extractor, TableView):
            return Frames.stack(
                [checked_frames(feature, extractor, row).values for row in table.rows(samples)]
            )
        values = table.values(extractor)[[sample.row for sample in samples]]
        present = ~np.isnan(values[:, 0])
        stops = present.cumsum()
        return Frames(values[present], stops - present, stops)
