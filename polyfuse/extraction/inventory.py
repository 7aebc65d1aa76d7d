"""What reading a dataset showed, which the store keeps so that it need not be read again."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.checks import require_one_label_each
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.kind import Done, InputKind
from polyfuse.extraction.units import Units
from polyfuse.storage.cache import Cache

log = logging.getLogger(__name__)


class HasUnits(Protocol):
    @property
    def units(self) -> Units: ...


R = TypeVar("R", bound=HasUnits)


@dataclass(frozen=True)
class Inventory:
    """A dataset's units. The dictionaries go by each sample's place in the dataset."""

    units: Units
    #: Why some samples could not be read.
    errors: dict[int, DataError]
    #: Hashes of what the samples hold once decoded, where reading them gave one.
    contents: dict[int, str]

    @classmethod
    def gathered(cls, found: Iterable[Done[R]]) -> tuple["Inventory", list[R]]:
        """Sort out a pass over a dataset. The results that are no errors come back in order."""
        errors: dict[int, DataError] = {}
        contents: dict[int, str] = {}
        units, results = [], []
        for places, result, content in sorted(found, key=lambda done: done.places[0]):
            if isinstance(result, DataError):
                errors |= dict.fromkeys(places, result)
                continue
            if content:
                contents |= dict.fromkeys(places, content)
            units.append(result.units.owned_by(places))
            results.append(result)
        return cls(Units.join(units), errors, contents), results

    def with_contents(self, dataset: Dataset) -> Dataset:
        if not self.contents:
            return dataset
        placed = enumerate(dataset.samples)
        samples = tuple(replace(s, content=self.contents.get(at, s.content)) for at, s in placed)
        require_one_label_each(decoded := replace(dataset, samples=samples))
        return decoded

    def problems(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.errors.values())))

    def require_readable(self, dataset: Dataset) -> None:
        if self.errors:
            first, *others = self.errors
            names = listing(dataset.samples[at].name for at in others)
            more = f" Nor can these be used: {names}." if others else ""
            raise DataError(f"{self.errors[first]}{more}")

    def require_evidence(self, dataset: Dataset) -> None:
        """Warn of samples that have no units, and refuse a class that has only those."""
        if not len(self.units):
            self.require_readable(dataset)
        nouns = dataset.nouns
        counted = {*self.units.owners.tolist(), *self.errors}
        if absent := sorted(set(dataset.classes) - {dataset.samples[at].label for at in counted}):
            raise DataError(
                f"{dataset.source} has no {nouns.evidence} of {listing(absent)}. "
                f"Add {nouns.sample}s, or leave the {nouns.label} out."
            )
        if empty := [s.name for at, s in enumerate(dataset.samples) if at not in counted]:
            log.warning("No %s in %s.", nouns.evidence, listing(empty, most=3))


def stored_inventory(cache: Cache, kind: InputKind, dataset: Dataset) -> Inventory | None:
    key = kind.key_for(dataset)
    if (found := cache.get([key]).get(key)) is None:
        return None
    return Inventory(Units(**found["units"]), {}, dict(found["contents"]))


def keep_inventory(cache: Cache, kind: InputKind, dataset: Dataset, inventory: Inventory) -> None:
    if not inventory.errors:  # They name paths, which are no part of the key.
        plain = {"units": vars(inventory.units), "contents": list(inventory.contents.items())}
        cache.put_later("units", dataset.classes, kind.key_for(dataset), plain)
