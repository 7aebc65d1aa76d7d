"""Decodes each recording once, and makes every feature of it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from typing import TypeAlias

import numpy as np

from polyfuse.audio import Recording, Waveform
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.frames import Frames, TimedFrames
from polyfuse.core.parts import Part
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)

#: One sample's features by name.
Extracted: TypeAlias = dict[str, TimedFrames]

#: Starting processes pays off from about this many batches of files.
LEAST_BATCHES = 4

_BATCH_BYTES = 2**21
_NOTHING = TimedFrames(np.zeros((0, 0), dtype=np.float32), np.zeros(0))


class FeatureBank:
    """The features of every sample that has been asked for, kept in memory for one run."""

    def __init__(self, features: Sequence[Part[Extractor]], workers: Workers) -> None:
        self.features, self.workers = features, workers
        self._extracted: dict[Sample, Extracted] = {}

    def of(self, dataset: Dataset, feature: Part[Extractor]) -> list[TimedFrames]:
        """Return one feature of each sample."""
        if missing := [sample for sample in dataset.samples if sample not in self._extracted]:
            self._extract(missing)
        return [self._extracted[sample][feature.name] for sample in dataset.samples]

    def _extract(self, samples: list[Sample]) -> None:
        samples = sorted(samples, key=lambda sample: (sample.path, sample.start))
        tasks = [(batch, self.features) for batch in in_batches(samples)]
        done = self.workers.map(extract_batch, tasks, "Extracting features", LEAST_BATCHES)
        silent = []
        for sample, found in zip(samples, (each for batch in done for each in batch), strict=True):
            if isinstance(found, DataError):
                raise found
            self._extracted[sample] = found
            if not any(len(frames.values) for frames in found.values()):
                silent.append(sample.name)
        if silent:
            log.warning("No speech in %s.", listing(silent, most=3))


def in_batches(samples: Iterable[Sample]) -> list[list[Sample]]:
    """Group consecutive samples into tasks of about equal work. A file stays in one task."""
    batches: list[list[Sample]] = []
    size = _BATCH_BYTES
    for path, same_file in groupby(samples, key=lambda sample: sample.path):
        if size >= _BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1] += same_file
        with suppress(OSError, ValueError):  # Reading the file will say what is wrong with it.
            size += path.stat().st_size
    return batches


def extract_batch(
    samples: Sequence[Sample], features: Sequence[Part[Extractor]]
) -> list[Extracted | DataError]:
    """Return each sample's features, or why it could not be read."""
    extractors = [(part, part.new()) for part in features]
    return [
        found
        for _, same_file in groupby(samples, key=lambda sample: sample.path)
        for found in _extract_file(list(same_file), extractors)
    ]


def stack(feature: Part[Extractor], samples: Sequence[TimedFrames]) -> Frames:
    """Join one feature of several samples."""
    if len({each.values.shape[1] for each in samples if len(each.values)}) > 1:
        raise feature.fault("returned frames of different widths.")
    return Frames.stack([each.values for each in samples])


_Extractors: TypeAlias = Sequence[tuple[Part[Extractor], Extractor]]


def _extract_file(
    samples: list[Sample], extractors: _Extractors
) -> Iterator[Extracted | DataError]:
    with closing(Recording(samples[0].path)) as recording:
        for sample in samples:
            try:
                yield _extract_sample(recording, sample, extractors)
            except DataError as error:
                recording.close()
                yield error


def _extract_sample(recording: Recording, sample: Sample, extractors: _Extractors) -> Extracted:
    pieces: dict[str, list[TimedFrames]] = {part.name: [] for part, _ in extractors}
    for start, waveform in recording.pieces(sample.start, sample.end):
        for part, extractor in extractors if waveform.has_speech else ():
            values, times = _extract(part, extractor, waveform)
            pieces[part.name].append(TimedFrames(values, times + start))
    return {part.name: _joined(part, pieces[part.name]) for part, _ in extractors}


def _extract(part: Part[Extractor], extractor: Extractor, waveform: Waveform) -> TimedFrames:
    with part.blamed():
        found = extractor.extract(waveform)
        values = np.asarray(found.values if isinstance(found, TimedFrames) else found)
        if not values.size:
            return _NOTHING
        if values.ndim != 2:
            raise part.fault(f"returned shape {values.shape}, not frames x dimensions.")
        values = part.checked(values, values.shape, "frames").astype(np.float32, copy=False)
        if isinstance(found, TimedFrames):
            return TimedFrames(values, part.checked(found.times, (len(values),), "times"))
    # Frames that come with no times are taken to be evenly spread.
    return TimedFrames(values, (np.arange(len(values)) + 0.5) * waveform.seconds / len(values))


def _joined(part: Part[Extractor], pieces: list[TimedFrames]) -> TimedFrames:
    if len(pieces) < 2:
        return pieces[0] if pieces else _NOTHING
    return TimedFrames(stack(part, pieces).values, np.concatenate([p.times for p in pieces]))
