"""Decodes each recording once, cuts it into clips, and makes every feature of each."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from statistics import median_low
from typing import NamedTuple, TypeVar

import numpy as np

from polyfuse.audio import Recording, Waveform
from polyfuse.audio.bandwidth import covers
from polyfuse.audio.clips import Clip, speech_clips
from polyfuse.core.arrays import Floats
from polyfuse.core.bands import TELEPHONE, Band
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError
from polyfuse.core.frames import Frames, TimedFrames
from polyfuse.core.parts import Part
from polyfuse.core.recipe import Recipe
from polyfuse.datasets.samples import Sample

T = TypeVar("T")

_SECONDS_AT_ONCE = 16
_NOTHING = TimedFrames(np.zeros((0, 0), dtype=np.float32), np.zeros(0))


class NarrowError(DataError):
    """A sample lacks much of the band that the features listen to."""

    #: The frequencies that it has.
    band: Band


class Extracted(NamedTuple):
    """A clip, with its features by name."""

    clip: Clip
    features: dict[str, TimedFrames]


@dataclass(frozen=True)
class Extraction:
    """The features to make, of clips of about `seconds` that overlap if there is a `hop`."""

    features: Sequence[Part[Extractor]]
    seconds: float
    hop: float | None = None
    #: The only frequencies that the features may hear, if not all.
    band: Band | None = None

    @classmethod
    def of(cls, features: Sequence[Part[Extractor]], recipe: Recipe) -> "Extraction":
        return cls(features, recipe.clip_seconds, band=recipe.passband)

    def each(
        self, samples: Sequence[Sample], consume: Callable[[Iterator[Extracted]], T]
    ) -> list[T | DataError]:
        """Stream each sample's clips through `consume`, or say why it could not be read."""
        extractors = [part.new() for part in self.features]
        return _read(samples, lambda audio, s: consume(self._extracted(audio, s, extractors)))

    def whole(self, samples: Sequence[Sample]) -> list[list[Extracted] | DataError]:
        """Return all of each sample's clips, or why it could not be read."""
        return self.each(samples, list)

    def _extracted(
        self, recording: Recording, sample: Sample, extractors: list[Extractor]
    ) -> Iterator[Extracted]:
        both = list(zip(self.features, extractors, strict=True))
        of_file = {p.name: checked_frames(p, e, sample.path) for p, e in both if e.input == "path"}
        if len(of_file) == len(both):
            yield Extracted(Clip(0, 1, 1, 0, 1), of_file)
            return
        usable = self._wide_enough(self._clips(recording, sample), sample)
        while block := list(islice(usable, math.ceil(_SECONDS_AT_ONCE / self.seconds))):
            clips, waveforms = zip(*block, strict=True)
            found = {p.name: _of_each(p, e, waveforms) for p, e in both if p.name not in of_file}
            for at, clip in enumerate(clips):
                own = of_file | {name: each[at] for name, each in found.items()}
                yield Extracted(clip, {name: _placed(f, clip) for name, f in own.items()})

    def _clips(self, recording: Recording, sample: Sample) -> Iterator[tuple[Clip, Waveform]]:
        for origin, piece in recording.pieces(sample.start, sample.end):
            played = Waveform(piece.samples, round(piece.rate * sample.speed))
            yield from speech_clips(played, origin, self.seconds, self.hop, self.band)

    def _wide_enough(
        self, clips: Iterator[tuple[Clip, Waveform]], sample: Sample
    ) -> Iterator[tuple[Clip, Waveform]]:
        """Leave out the clips that lack some of the band, and refuse a sample if most do."""
        if sample.speed != 1:  # A copy is judged by its original.
            yield from clips
            return
        met = []
        for clip, waveform in clips:
            met.append(clip)
            if covers(clip.highest, self.band):
                yield clip, waveform
        if (own := band_of(met)) and not covers(highest := own[1], self.band):
            heard = "{}-{} Hz".format(*self.band) if self.band else "wide-band audio"
            band = "telephone" if covers(highest, TELEPHONE) else f"0-{highest}"
            error = NarrowError(
                f"{sample.name} is narrow-band, with no speech above about {highest} Hz, and the "
                f"model listens to {heard}. For such audio, train with --band {band}."
            )
            error.band = own
            raise error


def _read(samples: Sequence[Sample], use: Callable[[Recording, Sample], T]) -> list[T | DataError]:
    results: list[T | DataError] = []
    for track, same in groupby(samples, key=lambda sample: (sample.path, sample.channel)):
        with closing(Recording(*track)) as recording:
            for sample in same:
                try:
                    results.append(use(recording, sample))
                except DataError as error:
                    recording.close()
                    results.append(error)
    return results


def band_of(clips: Sequence[Clip]) -> Band | None:
    """Return the frequencies that most of some clips have."""
    if not clips:
        return None
    return median_low(c.lowest for c in clips), median_low(c.highest for c in clips)


def stack(feature: Part[Extractor], clips: Sequence[Extracted]) -> Frames:
    """Join one feature of several clips."""
    arrays = [each.features[feature.name].values for each in clips]
    if len({values.shape[1] for values in arrays if len(values)}) > 1:
        raise feature.fault("returned frames of different widths.")
    return Frames.stack(arrays)


def checked_frames(part: Part[Extractor], extractor: Extractor, source: object) -> TimedFrames:
    """Run an extractor. If it gives no times, there are none in the result."""
    with part.blamed():
        return _checked(part, extractor.extract(source))


def _of_each(
    part: Part[Extractor], extractor: Extractor, sources: Sequence[Waveform]
) -> list[TimedFrames]:
    with part.blamed():
        found = zip(sources, extractor.extract_each(sources), strict=True)
        return [_checked(part, each) for _, each in found]


def _checked(part: Part[Extractor], found: Floats | TimedFrames) -> TimedFrames:
    values = np.asarray(found.values if isinstance(found, TimedFrames) else found)
    if not values.size:
        return _NOTHING
    if values.ndim != 2:
        raise part.fault(f"returned shape {values.shape}, not frames x dimensions.")
    values = part.checked(values, values.shape, "frames").astype(np.float32, copy=False)
    if isinstance(found, TimedFrames):
        return TimedFrames(values, part.checked(found.times, (len(values),), "times"))
    return TimedFrames(values, _NOTHING.times)


def _placed(frames: TimedFrames, clip: Clip) -> TimedFrames:
    """Put a clip's frames on its recording's clock. Those with no times are evenly spread."""
    values, times = frames
    if len(times) < len(values):
        times = (np.arange(len(values)) + 0.5) * (clip.end - clip.start) / len(values)
    return TimedFrames(values, clip.start + times)
