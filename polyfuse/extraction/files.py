"""Files of any sort, such as images or texts. Extractors are given the path, and it is one unit."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.frames import Frames, TimedFrames
from polyfuse.core.parts import Part
from polyfuse.core.recipe import Recipe
from polyfuse.datasets import checks, nouns
from polyfuse.datasets.folders import AUDIO_SUFFIXES
from polyfuse.datasets.folds import Folds, numbered, session_folds
from polyfuse.datasets.loading import (
    dataset_of,
    listed_samples,
    normal_label,
    on_channel,
    one_sample,
)
from polyfuse.datasets.samples import ENROLLED, Dataset, Sample
from polyfuse.datasets.sources import FileSource, Source
from polyfuse.extraction.batches import map_batches
from polyfuse.extraction.extractors import checked_frames, times_of
from polyfuse.extraction.kind import Done, Extracted, InputKind, Pass, T
from polyfuse.extraction.units import Block, Units

if TYPE_CHECKING:  # Workers are spared the store's imports.
    from polyfuse.extraction.feature_cache import FeatureCache

_FILES_A_TASK = 240


@dataclass(frozen=True)
class Files(InputKind):
    nouns = nouns.OF_FILES

    def accepted(self, source: Source) -> Source:
        if not isinstance(source, FileSource):
            raise self._other_kind(source, "tables", "files")
        return replace(source, any_file=not self.are_voices)

    def listed(self, inputs: Any, channel: int | None = None, rate: Any = None) -> list[Sample]:
        return listed_samples(inputs, any_file=not self.are_voices, channel=channel, rate=rate)

    def to_enrol(self, label: str, inputs: Any, channel: int | None, rate: Any) -> Dataset:
        listed = listed_samples(inputs, ["train"], not self.are_voices, channel, rate)
        own = [replace(s, label=label) for s in listed if normal_label(s.label) in ("", label)]
        if not own:
            others = listing(sorted({sample.label for sample in listed}))
            raise DataError(f"The manifest has no rows for {label}, only for: {others}.")
        return dataset_of(own, ENROLLED, self.nouns)

    def listed_alone(self, given: Any, channel: int | None, rate: Any) -> list[Sample]:
        sample = one_sample(given, rate)
        if not sample.sound and sample.path.is_dir():
            raise UsageError(f"{given} is a folder. A loaded model takes one {self.nouns.sample}.")
        return on_channel([sample], channel)

    def answer(self, answers: list[T]) -> T:
        return answers[0]

    def first_shared(self, ours: Dataset, theirs: Iterable[Sample]) -> tuple[Sample, Sample] | None:
        return checks.first_shared(ours.samples, theirs)

    def map(
        self, function: Callable[[Extracted], T], samples: Sequence[Sample], how: Pass
    ) -> Iterator[Done[T]]:
        return map_batches(partial(self._batch, function, how.with_content), samples, how)

    def task_sizes(self, units: Units) -> Floats:
        return np.full(len(units), 1 / _FILES_A_TASK)

    def timed_work(
        self, feature: Part[Extractor], samples: Sequence[Sample]
    ) -> tuple[Callable[[], Frames], float]:
        extract = partial(checked_frames, feature, feature.new(), samples[0].path)
        return lambda: Frames.stack([extract().values]), 1

    def adapted(
        self, recipe: Recipe, datasets: Sequence[Dataset], features: "FeatureCache"
    ) -> Recipe:
        """Test for strangers only if the files are recordings, which a plugin decodes itself."""
        are_recordings = all(s.path.suffix.lower() in AUDIO_SUFFIXES for s in datasets[0].samples)
        return structs.replace(recipe.closed_unless(are_recordings), speeds=())

    def sessions(self, dataset: Dataset) -> Ints:
        return numbered([(sample.label, sample.session) for sample in dataset.samples])

    def groups(self, dataset: Dataset) -> Ints:
        sessions = self.sessions(dataset)
        has_sessions = sessions.any() and any(sample.session for sample in dataset.samples)
        return sessions if has_sessions else np.arange(len(dataset))

    def folds(self, dataset: Dataset, units: Units, count: int) -> Folds:
        return session_folds(dataset, units.weight_of(len(dataset)), count)

    def _batch(
        self, function: Callable[[Extracted], T], with_content: bool, samples: dict[int, Sample]
    ) -> list[Done[T]]:
        """Work through one task's samples, which come by their places."""
        extractors = [part.new() for part in self.features]
        return [
            Done([place], self._attempt(function, place, self._whole_file(sample, extractors)))
            for place, sample in samples.items()
        ]

    def _attempt(
        self, function: Callable[[Extracted], T], place: int, blocks: Iterator[Block]
    ) -> T | DataError:
        try:
            return function(Extracted([place], self.features, blocks))
        except DataError as error:
            return error

    def _whole_file(self, sample: Sample, extractors: list[Extractor]) -> Iterator[Block]:
        found = self._path_features(sample, extractors)
        frames = {name: Frames.stack([each.values]) for name, each in found.items()}
        yield Block(Units.one_each(1), frames, {name: times_of(f) for name, f in found.items()})

    def _path_features(self, sample: Sample, extractors: list[Extractor]) -> dict[str, TimedFrames]:
        both = zip(self.features, extractors, strict=True)
        if not (readers := [(part, each) for part, each in both if each.input != "audio"]):
            return {}
        with _on_disk(sample) as path:
            return {part.name: checked_frames(part, each, path) for part, each in readers}


@contextmanager
def _on_disk(sample: Sample) -> Iterator[Path]:
    if sample.sound is None:
        yield sample.path
        return
    if sample.sound.rate is not None:
        raise UsageError("This model has a feature that reads files. Give a path or bytes.")
    with tempfile.TemporaryDirectory(prefix="polyfuse-") as folder:
        path = Path(folder, f"input{sample.path.suffix}")
        path.write_bytes(sample.sound.data)
        yield path
