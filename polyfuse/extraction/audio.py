"""Recordings. Each is decoded once for all features, and its units are its clips of speech."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec import structs

from polyfuse.audio import Recording, Waveform
from polyfuse.audio.bands import Band
from polyfuse.audio.clips import Clip, speech_clips
from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError
from polyfuse.core.frames import Frames, TimedFrames
from polyfuse.core.parts import Part
from polyfuse.core.recipe import Recipe
from polyfuse.datasets import nouns
from polyfuse.datasets.folds import cut_to_split
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.extraction.bands import common_band, wide_enough
from polyfuse.extraction.extractors import checked_frames, checked_frames_of_each, times_of
from polyfuse.extraction.files import Files
from polyfuse.extraction.kind import Done, Extracted, T
from polyfuse.extraction.units import Block, Units, stacked

if TYPE_CHECKING:  # Workers are spared the store's imports.
    from polyfuse.extraction.feature_cache import FeatureCache

_SECONDS_A_BLOCK = 32
_SECONDS_A_TASK = 240
_SECONDS_TO_TIME = 4
# Clips this long are whole recordings, near enough.
_WHOLE_SECONDS = 60


@dataclass(frozen=True)
class Audio(Files):
    clip_seconds: float
    #: The only frequencies that the features may hear, if not all.
    band: Band | None = None
    #: If clips overlap, the seconds from one to the next.
    hop: float | None = None

    nouns = nouns.OF_AUDIO
    are_voices = True

    def tunes_on_clips(self) -> bool:
        return self.clip_seconds < _WHOLE_SECONDS

    def overlapping(self, hop: float) -> Self:
        return replace(self, clip_seconds=min(self.clip_seconds, 4 * hop), hop=hop)

    def task_sizes(self, units: Units) -> Floats:
        return np.asarray((units.column("end") - units.column("start")) / _SECONDS_A_TASK)

    def timed_work(
        self, feature: Part[Extractor], samples: Sequence[Sample]
    ) -> tuple[Callable[[], Frames], float]:
        if feature.component.input == "path":
            return super().timed_work(feature, samples)
        sample, extractor = samples[0], feature.new()
        with closing(Recording(sample.path, sample.channel)) as recording:
            _, piece = next(recording.pieces(sample.start, sample.start + _SECONDS_TO_TIME))

        def extract() -> Frames:
            fresh = Waveform(piece.samples, piece.rate)  # A waveform remembers its analyses.
            return Frames.stack([checked_frames(feature, extractor, fresh).values])

        return extract, piece.seconds

    def adapted(
        self, recipe: Recipe, datasets: Sequence[Dataset], features: "FeatureCache"
    ) -> Recipe:
        """If some of the recordings are narrow-band, listen only to what all of them have."""
        if recipe.band is None and (band := common_band(datasets, features)):
            recipe = structs.replace(recipe, band="{}-{}".format(*band))
        return recipe.closed_unless(True)

    def groups(self, dataset: Dataset) -> Ints:
        several = len(dataset.classes) > 1
        return dataset.labels(dataset.classes) if several else super().groups(dataset)

    def divisible(self, dataset: Dataset, units: Units, count: int) -> Dataset:
        bounds = np.zeros((len(dataset), 2))
        bounds[units.owners[::-1], 0] = units.column("start")[::-1]
        bounds[units.owners, 1] = units.column("end")
        return cut_to_split(dataset, units.weight_of(len(dataset)), bounds, count)

    def _batch(
        self, function: Callable[[Extracted], T], with_content: bool, samples: dict[int, Sample]
    ) -> list[Done[T]]:
        extractors = [part.new() for part in self.features]
        done: list[Done[T]] = []
        for track, places in groupby(samples, lambda at: (samples[at].origin, samples[at].channel)):
            with closing(Recording(*track)) as recording:
                results = {}
                for place in places:
                    blocks = self._blocks(recording, samples[place], extractors)
                    results[place] = self._attempt(function, place, blocks)
                    if isinstance(results[place], DataError):
                        recording.close()
                is_wanted = with_content and not all(samples[place].content for place in results)
                content = _content(recording) if is_wanted else ""
            done += [Done([place], result, content) for place, result in results.items()]
        return done

    def _blocks(
        self, recording: Recording, sample: Sample, extractors: list[Extractor]
    ) -> Iterator[Block]:
        of_file = self._path_features(sample, extractors)
        usable = self._clips(recording, sample)
        if sample.speed == 1:  # A copy is judged by its original.
            usable = wide_enough(usable, sample.name, self.band)
        while block := list(islice(usable, math.ceil(_SECONDS_A_BLOCK / self.clip_seconds))):
            clips, waveforms = zip(*block, strict=True)
            frames, times = {}, {}
            for part, extractor in zip(self.features, extractors, strict=True):
                if part.name in of_file:
                    found = [of_file[part.name]] * len(clips)
                else:
                    found = checked_frames_of_each(part, extractor, waveforms)
                frames[part.name] = stacked(part, [each.values for each in found])
                times[part.name] = np.concatenate(list(map(_recording_times, found, clips)))
            yield Block(Units.of_clips(clips), frames, times)

    def _clips(self, recording: Recording, sample: Sample) -> Iterator[tuple[Clip, Waveform]]:
        for origin, piece in recording.pieces(sample.start, sample.end):
            played = Waveform(piece.samples, round(piece.rate * sample.speed))
            yield from speech_clips(played, origin, self.clip_seconds, self.hop, self.band)


def _recording_times(frames: TimedFrames, clip: Clip) -> Floats:
    return clip.start + times_of(frames, clip.end - clip.start)


def _content(recording: Recording) -> str:
    with suppress(DataError):  # The stretches that are wanted may all lie before the damage.
        return recording.content()
    return ""
