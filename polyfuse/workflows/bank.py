"""Keeps the features of a run's datasets in memory, extracting each sample once."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.workflows.extraction import (
    LEAST_BATCHES,
    Extracted,
    Extraction,
    in_batches,
    in_file_order,
    stack,
)
from polyfuse.workflows.workers import Workers

#: A dataset's samples lie end to end on one timeline, this many seconds apart, so that a segment
#: is just two times whatever recordings and features it covers.
SPACING = 2.0**20


@dataclass(frozen=True)
class Clips:
    """A dataset's clips with speech: each one's sample, times, and seconds of speech."""

    owners: Ints
    starts: Floats
    ends: Floats
    speech: Floats

    def speech_of(self, samples: int) -> Floats:
        return np.bincount(self.owners, self.speech, samples)

    def bounds_of(self, samples: int) -> Floats:
        """Return when each sample's first clip starts and its last one ends."""
        bounds = np.zeros((samples, 2))
        bounds[self.owners[::-1], 0], bounds[self.owners, 1] = self.starts[::-1], self.ends
        return bounds


class FeatureBank:
    def __init__(self, extraction: Extraction, workers: Workers) -> None:
        self.extraction, self.workers = extraction, workers
        self._extracted: dict[Sample, list[Extracted]] = {}

    def clips(self, dataset: Dataset) -> Clips:
        rows = [(owner, *each.clip[:3]) for owner, each in self._of(dataset)]
        owners, starts, ends, speech = np.reshape(rows, (-1, 4)).T
        return Clips(owners.astype(np.int64), starts, ends, speech)

    def frames(self, dataset: Dataset, feature: Part[Extractor]) -> Frames:
        """Return a feature of every clip."""
        return stack(feature, self.extracted(dataset))

    def times(self, dataset: Dataset, feature: Part[Extractor]) -> Floats:
        """Return where each of those frames lies on the dataset's timeline."""
        times = (c.features[feature.name].times + at * SPACING for at, c in self._of(dataset))
        return np.concatenate([np.zeros(0), *times])

    def extracted(self, dataset: Dataset) -> list[Extracted]:
        return [each for _, each in self._of(dataset)]

    def _of(self, dataset: Dataset) -> list[tuple[int, Extracted]]:
        if missing := [sample for sample in dataset.samples if sample not in self._extracted]:
            self._extract(in_file_order(missing))
        return [(at, each) for at, s in enumerate(dataset.samples) for each in self._extracted[s]]

    def _extract(self, samples: list[Sample]) -> None:
        tasks = [(batch,) for batch in in_batches(samples)]
        done = self.workers.map(self.extraction.whole, tasks, "Extracting features", LEAST_BATCHES)
        for sample, found in zip(samples, (each for batch in done for each in batch), strict=True):
            if isinstance(found, DataError):
                raise found
            self._extracted[sample] = found
