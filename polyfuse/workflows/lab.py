"""What a run works with: its plan, its data cut into units, and the work that the store holds."""

import logging
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.keys import key_of, source_key
from polyfuse.core.parts import takes_rows
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.cache import Cache
from polyfuse.workflows.bank import Clips, FeatureBank
from polyfuse.workflows.extraction import Extraction
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.rows import RowBank
from polyfuse.workflows.units import Bank, ClipUnits, SegmentUnits, Units, segment_bounds
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)

# Members of small tables train and score in less time than a process takes to start.
_FEW_ROWS = 5000
# Neighbouring segments are nearly the same evidence, so more folds would discard most of them.
_SEGMENT_FOLDS = 2
# Tuning needs no more scores than these from a member, unless that leaves very few units.
_MOST_CLIP_SCORES = 3_000_000
_MOST_ROW_SCORES = 30_000_000
_LEAST_UNITS = 300


class Unsaved(NamedTuple):
    """Work done to check the data. It waits to be stored, as bad data must leave no store."""

    kind: str
    classes: Sequence[str]
    key: str
    value: Any


class Lab:
    """Carries out one plan."""

    def __init__(self, plan: Plan, cache: Cache, workers: Workers, seed: int = 0) -> None:
        self.plan, self.cache, self.workers, self.seed = plan, cache, workers, seed
        self.bank: Bank = RowBank()
        if not takes_rows(plan.features):
            extraction = Extraction.of(plan.features, plan.recipe)
            self.bank = FeatureBank(extraction, workers, cache.store.path.absolute().parent)
        self.unsaved: list[Unsaved] = []
        self._clips: dict[str, Clips] = {}

    def narrowed(self, plan: Plan) -> "Lab":
        """Return a lab for a plan with no new features, which extracts nothing a second time."""
        lab = copy(self)
        lab.plan = plan
        return lab

    def found(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return whichever pieces of work have been done."""
        waiting, keys = {work.key: work.value for work in self.unsaved}, set(keys)
        return self.cache.get(keys) | {key: waiting[key] for key in keys & waiting.keys()}

    def keep(self, kind: str, classes: Sequence[str], key: str, value: Any) -> None:
        """Store a piece of work, and any that was waiting."""
        self.cache.put(kind, classes, key, value)
        self.save()

    def save(self) -> None:
        while self.unsaved:
            self.cache.put(*self.unsaved.pop())

    def clips(self, dataset: Dataset) -> Clips:
        """Say where a dataset's speech is."""
        key = self.clips_key(dataset)
        if key not in self._clips:
            stored = self.found([key]).get(key)
            self._clips[key] = Clips(**stored) if stored else self.bank.clips(dataset)
            if not stored:
                self.unsaved.append(Unsaved("clips", dataset.classes, key, vars(self._clips[key])))
        return self._clips[key]

    def clips_key(self, dataset: Dataset) -> str:
        recipe = self.plan.recipe
        return key_of(
            dataset.fingerprint, recipe.clip_seconds, recipe.passband, source_key(Extractor)
        )

    def require_speech(self, dataset: Dataset) -> None:
        """Warn of recordings with no speech, and refuse a speaker who has only those."""
        heard = set(self.clips(dataset).owners.tolist())
        speakers = {dataset.samples[at].label for at in heard}
        if absent := sorted(set(dataset.classes) - speakers):
            raise DataError(
                f"{dataset.source} has no speech of {listing(absent)}. "
                "Add recordings, or leave the speaker out."
            )
        if silent := [s.name for at, s in enumerate(dataset.samples) if at not in heard]:
            log.warning("No speech in %s.", listing(silent, most=3))

    def units(self, dataset: Dataset, kind: str, in_folds: bool = False) -> Units:
        """Cut a dataset into recordings, clips or the recipe's segments."""
        segments, feature = self.plan.recipe.segments, self.plan.segment_feature
        if not (kind == "segment" and segments and feature and isinstance(self.bank, FeatureBank)):
            key, clips = self.clips_key(dataset), self.clips(dataset)
            return ClipUnits.of(dataset, key, clips, kind == "recording", self.plan.hears_voices)
        shape = segments.frames, _SEGMENT_FOLDS if in_folds else 1
        key = key_of("segments", self.clips_key(dataset), feature.key, shape)
        if (bounds := self.found([key]).get(key)) is None:
            bounds = segment_bounds(dataset, self.bank.times(dataset, feature), *shape)
            self.keep("segments", dataset.classes, key, bounds)
        return SegmentUnits(dataset, key, segments.frames, *bounds)

    def tuning_units(
        self, dataset: Dataset, classes: int, parts: int = 1, in_folds: bool = False
    ) -> Units:
        """Return the units to tune on, of a dataset that is one of so many `parts`."""
        units = self.units(dataset, self.plan.recipe.tuning_unit, in_folds)
        if isinstance(units, SegmentUnits):
            return units
        scores = _MOST_ROW_SCORES if dataset.is_table else _MOST_CLIP_SCORES
        return units.thinned(max(scores // classes, _LEAST_UNITS) // parts)

    def is_small(self, dataset: Dataset) -> bool:
        return dataset.is_table and len(dataset) < _FEW_ROWS
