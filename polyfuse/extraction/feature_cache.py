"""Keeps the features of a run's datasets, so that each sample is extracted once."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.extraction.frame_file import FrameFile
from polyfuse.extraction.inventory import Inventory, keep_inventory, stored_inventory
from polyfuse.extraction.kind import Done, Extracted, InputKind, Pass
from polyfuse.extraction.units import Block, Units
from polyfuse.parallel import Workers
from polyfuse.storage.cache import Cache


class _Written(NamedTuple):
    units: Units
    #: Units x features x (offset of the values, offset of the times, frames).
    places: Ints


class FeatureCache:
    """Call `extract` before asking for frames; for units alone, `take_inventories` will do."""

    def __init__(self, kind: InputKind, workers: Workers, cache: Cache) -> None:
        self.kind = kind
        self.cache = cache
        self._workers = workers
        self._file = FrameFile(cache.store.path.absolute().parent)
        self._widths: dict[str, int] = {}
        # Samples are numbered as they are first met, and the rest goes by those numbers.
        self._numbers: dict[Sample, int] = {}
        self._errors: dict[int, DataError] = {}
        self._contents: dict[int, str] = {}
        self._units = Units.one_each(0)
        self._places = np.zeros((0, len(kind.features), 3), dtype=np.int64)
        self._inventories: dict[str, Inventory] = {}
        self._unit_numbers: dict[str, Ints] = {}

    def extract(self, datasets: Iterable[Dataset]) -> None:
        """Make every feature of the samples that have not been met."""
        new = {each.key: each for each in datasets if each.key not in self._unit_numbers}
        samples = dict.fromkeys(sample for each in new.values() for sample in each.samples)
        self._add([sample for sample in samples if sample not in self._numbers])
        for dataset in new.values():
            self._index(dataset)

    def take_inventories(self, datasets: Iterable[Dataset]) -> None:
        """Find the datasets' units in the store, and extract those that it lacks."""
        new = [dataset for dataset in datasets if dataset.key not in self._inventories]
        for dataset in new:
            if stored := stored_inventory(self.cache, self.kind, dataset):
                self._inventories[dataset.key] = stored
        self.extract(dataset for dataset in new if dataset.key not in self._inventories)

    def inventory(self, dataset: Dataset) -> Inventory:
        return self._inventories[dataset.key]

    def units(self, dataset: Dataset) -> Units:
        return self.inventory(dataset).units

    def counts(self, dataset: Dataset, feature: Part[Extractor]) -> Ints:
        """Return the number of frames in every unit."""
        return self._places_of(dataset, feature)[:, 2]

    def frames(
        self, dataset: Dataset, feature: Part[Extractor], units: Ints | None = None
    ) -> Frames:
        """Return a feature of a dataset's units, or of some of them."""
        places = self._places_of(dataset, feature)
        offsets, _, counts = (places if units is None else places[units]).T
        values = np.empty((counts.sum(), self._widths.get(feature.name, 0)), dtype=np.float32)
        stops = counts.cumsum()
        return Frames(self._file.read(values, offsets, counts), stops - counts, stops)

    def times(self, dataset: Dataset, feature: Part[Extractor]) -> Floats:
        """Return where each frame lies in its sample."""
        _, offsets, counts = self._places_of(dataset, feature).T
        return self._file.read(np.empty(counts.sum()), offsets, counts)

    def _places_of(self, dataset: Dataset, feature: Part[Extractor]) -> Ints:
        column = [each.name for each in self.kind.features].index(feature.name)
        return np.asarray(self._places[self._unit_numbers[dataset.key], column])

    def _add(self, samples: list[Sample]) -> None:
        if not samples:
            return
        how = Pass(self._workers, "Extracting features", with_content=True)
        found = self.kind.map(Extracted.whole, samples, how)
        inventory, written = Inventory.gathered(map(self._written, found))
        first = len(self._numbers)
        self._numbers |= {sample: number for number, sample in enumerate(samples, first)}
        self._errors |= {first + at: error for at, error in inventory.errors.items()}
        self._contents |= {first + at: content for at, content in inventory.contents.items()}
        units = replace(inventory.units, owners=first + inventory.units.owners)
        self._units = Units.join([self._units, units])
        self._places = np.concatenate([self._places, *(each.places for each in written)])

    def _written(self, done: Done[Block]) -> Done[_Written]:
        if isinstance(block := done.result, DataError):
            return Done(done.places, block)
        places = np.stack([self._write(block, feature) for feature in self.kind.features], axis=1)
        return Done(done.places, _Written(block.units, places), done.content)

    def _write(self, block: Block, feature: Part[Extractor]) -> Ints:
        frames = block.frames[feature.name]
        count, width = frames.values.shape
        if count and self._widths.setdefault(feature.name, width) != width:
            raise feature.fault("returned frames of different widths.")
        times = block.times.get(feature.name, np.zeros(0)).astype(np.float64)
        offsets = (self._file.write(rows, frames.starts) for rows in (frames.values, times))
        return np.column_stack([*offsets, frames.counts])

    def _index(self, dataset: Dataset) -> None:
        """Find a dataset's units among all."""
        numbers = [self._numbers[sample] for sample in dataset.samples]
        starts, stops = (self._units.owners.searchsorted(numbers, at) for at in ("left", "right"))
        owners = np.repeat(np.arange(len(dataset)), stops - starts)
        own = starts[owners] + np.arange(len(owners)) - owners.searchsorted(owners)
        self._unit_numbers[dataset.key] = own
        inventory = Inventory(
            replace(self._units.take(own), owners=owners),
            {at: self._errors[n] for at, n in enumerate(numbers) if n in self._errors},
            {at: self._contents[n] for at, n in enumerate(numbers) if n in self._contents},
        )
        if dataset.key in self._inventories:
            # It came from the store, and so from features that could read every sample.
            inventory.require_readable(dataset)
        else:
            self._inventories[dataset.key] = inventory
            keep_inventory(self.cache, self.kind, dataset, inventory)
