"""Keeps the features of a run's datasets, extracting each sample once."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from polyfuse.audio.clips import Clip
from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.bands import Band
from polyfuse.core.components import Extractor
from polyfuse.core.errors import StoreError, or_raised
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.workflows.batches import over_files
from polyfuse.workflows.extraction import Extracted, Extraction, NarrowError, band_of
from polyfuse.workflows.workers import Workers

#: A dataset's samples lie end to end on one timeline, this many seconds apart, so that a segment
#: is just two times whatever recordings and features it covers.
SPACING = 2.0**20

# More than this goes to a file that has no name, and so vanishes however the run ends.
_MOST_IN_MEMORY = 400 * 10**6


@dataclass(frozen=True)
class Clips:
    """A dataset's clips with speech: each one's sample, times, and seconds of speech."""

    owners: Ints
    starts: Floats
    ends: Floats
    speech: Floats

    @classmethod
    def of(cls, samples: Sequence[Sequence[Clip] | Floats]) -> "Clips":
        """Take each sample's clips."""
        rows = np.reshape([clip[:3] for clips in samples for clip in clips], (-1, 3))
        return cls(np.repeat(np.arange(len(samples)), list(map(len, samples))), *rows.T)

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, clips: Ints) -> "Clips":
        return Clips(*(values[clips] for values in vars(self).values()))

    def speech_of(self, samples: int) -> Floats:
        return np.bincount(self.owners, self.speech, samples)

    def bounds_of(self, samples: int) -> Floats:
        """Return when each sample's first clip starts and its last one ends."""
        bounds = np.zeros((samples, 2))
        bounds[self.owners[::-1], 0], bounds[self.owners, 1] = self.starts[::-1], self.ends
        return bounds


class _Kept(NamedTuple):
    clips: list[Clip]
    #: Clips x features x (offset, frames): where each one's values lie, with its times after them.
    places: Ints


class FeatureBank:
    """`clips` arguments pick some of a dataset's clips, by number."""

    #: Seconds of audio in one scoring task.
    batch = 240

    def __init__(self, extraction: Extraction, workers: Workers, folder: Path) -> None:
        self.extraction, self.workers, self._folder = extraction, workers, folder
        self._names = [feature.name for feature in extraction.features]
        self._widths: dict[str, int] = {}
        self._kept: dict[Sample, _Kept | NarrowError] = {}
        self._places: dict[str, Ints] = {}
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def bands(self, samples: Sequence[Sample]) -> dict[Sample, Band | None]:
        """Return the frequencies that most of each sample's speech has, if it has any."""
        found = zip(samples, self._extracted(samples), strict=True)
        return {s: k.band if isinstance(k, NarrowError) else band_of(k.clips) for s, k in found}

    def clips(self, dataset: Dataset) -> Clips:
        return Clips.of([kept.clips for kept in self._usable(dataset)])

    def counts(self, dataset: Dataset, feature: Part[Extractor]) -> Ints:
        """Return the number of frames in every clip."""
        return self._places_of(dataset, feature)[:, 1]

    def frames(
        self, dataset: Dataset, feature: Part[Extractor], clips: Ints | None = None
    ) -> Frames:
        places = self._places_of(dataset, feature)
        offsets, counts = (places if clips is None else places[clips]).T
        values = np.empty((counts.sum(), self._widths.get(feature.name, 0)), dtype=np.float32)
        self._read(values, offsets, counts)
        return Frames(values, counts.cumsum() - counts, counts.cumsum())

    def times(self, dataset: Dataset, feature: Part[Extractor]) -> Floats:
        """Return where each frame lies on the dataset's timeline."""
        offsets, counts = self._places_of(dataset, feature).T
        times = np.empty(counts.sum())
        self._read(times, offsets + 4 * counts * self._widths.get(feature.name, 0), counts)
        times += np.repeat(self.clips(dataset).owners, counts) * SPACING
        return times

    def _places_of(self, dataset: Dataset, feature: Part[Extractor]) -> Ints:
        if (key := dataset.fingerprint) not in self._places:
            self._places[key] = np.concatenate([kept.places for kept in self._usable(dataset)])
        return self._places[key][:, self._names.index(feature.name)]

    def _usable(self, dataset: Dataset) -> Iterator[_Kept]:
        for kept in self._extracted(dataset.samples):
            if isinstance(kept, NarrowError):
                raise kept
            yield kept

    def _extracted(self, samples: Sequence[Sample]) -> list[_Kept | NarrowError]:
        missing = [sample for sample in samples if sample not in self._kept]
        whole = partial(_readable, self.extraction)
        for sample, found in over_files(self.workers, whole, missing, "Extracting features"):
            self._kept[sample] = found if isinstance(found, NarrowError) else self._keep(found)
        return [self._kept[sample] for sample in samples]

    def _keep(self, clips: list[Extracted]) -> _Kept:
        places = np.zeros((len(clips), len(self._names), 2), dtype=np.int64)
        for clip, own in zip(clips, places, strict=True):
            own[:] = [self._write(f, *clip.features[f.name]) for f in self.extraction.features]
        return _Kept([each.clip for each in clips], places)

    def _write(self, feature: Part[Extractor], values: Floats, times: Floats) -> tuple[int, int]:
        count, width = values.shape
        if count and self._widths.setdefault(feature.name, width) != width:
            raise feature.fault("returned frames of different widths.")
        try:
            offset = self._file.seek(0, 2)
            self._file.write(values.tobytes() + times.astype(np.float64).tobytes())
            self._file.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot hold the features in {self._folder}, beside the store: {error.strerror}. "
                "Free some space, or put the store elsewhere."
            ) from None
        return offset, count

    def _read(self, rows: Floats, offsets: Ints, counts: Ints) -> None:
        ends = counts.cumsum().tolist()
        for offset, count, end in zip(offsets.tolist(), counts.tolist(), ends, strict=True):
            self._file.seek(offset)
            self._file.readinto(rows[end - count : end].data)


def _readable(
    extraction: Extraction, samples: Sequence[Sample]
) -> list[list[Extracted] | NarrowError]:
    """Being narrow is no fault until the band is settled."""
    found = extraction.whole(samples)
    return [each if isinstance(each, NarrowError) else or_raised(each) for each in found]


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again a write that has already been reported.
        file.close()
