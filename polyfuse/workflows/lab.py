"""Trains members and scores units, doing only what the store does not already hold."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError
from polyfuse.core.frames import Frames, TrainingData
from polyfuse.core.keys import key_of
from polyfuse.core.members import Member, Scored, require_enough_frames
from polyfuse.core.parts import Pair, Part, features_of
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.cache import Cache
from polyfuse.storage.model_format import describe_fit, restore_fit
from polyfuse.storage.state import pack
from polyfuse.workflows.extraction import FeatureBank, stack
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.units import Units, segment_bounds
from polyfuse.workflows.workers import Workers

# Frames in one scoring task.
_BATCH = 50_000
# Neighbouring segments are nearly the same evidence, so more folds would discard most of them.
_SEGMENT_FOLDS = 2


@dataclass(frozen=True)
class Scoring:
    """Every member's output on some units, with a summary of each feature if one was wanted."""

    scored: list[Scored]
    summaries: dict[str, Floats]


class Lab:
    """Carries out one plan."""

    def __init__(self, plan: Plan, cache: Cache, workers: Workers, seed: int = 0) -> None:
        self.plan, self.cache, self.workers, self.seed = plan, cache, workers, seed
        self.bank = FeatureBank(plan.features, workers)

    def train(self, dataset: Dataset) -> list[Member]:
        """Return a member for each of the plan's pairs."""
        shared = dataset.fingerprint, self.seed, self.plan.recipe.frames_per_class
        pairs = {key_of(p.classifier.key, p.feature.key, shared): p for p in self.plan.pairs}
        fitted = self.cache.get(pairs)
        missing = {key: pair for key, pair in pairs.items() if key not in fitted}
        tasks = self._training_tasks(list(missing.values()), dataset)
        trained = self.workers.map(_fit, tasks, "Training members")
        for key, state in zip(missing, trained, strict=True):
            fitted[key] = state
            self.cache.put("member", dataset.classes, {key: state})
        return [
            Member(pair, restore_fit(pair.classifier, fitted[key]), dataset.classes)
            for key, pair in pairs.items()
        ]

    def units(self, dataset: Dataset, in_folds: bool = False) -> Units:
        """Cut a dataset up as the recipe says."""
        plan = self.plan
        if not (plan.recipe.segments and plan.segment_feature):
            return Units.recordings(dataset, plan.recipe.folds if in_folds else 1)
        shape = plan.recipe.segments.frames, _SEGMENT_FOLDS if in_folds else 1
        key = key_of("segments", dataset.fingerprint, plan.segment_feature.key, shape)
        if (bounds := self.cache.get([key]).get(key)) is None:
            bounds = segment_bounds(dataset, self.bank.of(dataset, plan.segment_feature), *shape)
            if not len(bounds[0]):
                raise DataError(f"There is no speech in {dataset.source}. Check the recordings.")
            self.cache.put("segments", dataset.classes, {key: bounds})
        return Units(dataset, "segment", key, *bounds)

    def score(self, members: Sequence[Member], units: Units) -> Scoring:
        """Return the members' output on some units."""
        keyed = {key_of(_member_key(member), units.key): member for member in members}
        found = self.cache.get(keyed)
        missing = {key: member for key, member in keyed.items() if key not in found}
        features = features_of(member.pair for member in missing.values())
        batches = {f.name: self._frames(f, units).batches(_BATCH) for f in features}
        tasks = [(m, batch) for m in missing.values() for batch in batches[m.pair.feature.name]]
        done = iter(self.workers.map(Member.raw_scores, tasks, "Scoring"))
        for key, member in missing.items():
            own = batches[member.pair.feature.name]
            scores = np.concatenate(list(islice(done, len(own))))
            found[key] = [scores, np.concatenate([batch.counts for batch in own])]
            self.cache.put("opinions", member.classes, {key: found[key]})
        next(done, None)  # Lets the progress bar finish.
        scored = [member.interpret(*found[key]) for key, member in keyed.items()]
        return Scoring(scored, self._summaries(units) if self.plan.uses_summaries else {})

    def _training_tasks(
        self, pairs: list[Pair], dataset: Dataset
    ) -> list[tuple[Pair, TrainingData]]:
        data = {f.name: self._training_data(f, dataset) for f in features_of(pairs)}
        for pair in pairs:
            require_enough_frames(pair, data[pair.feature.name], dataset.source)
        return [(pair, data[pair.feature.name]) for pair in pairs]

    def _training_data(self, feature: Part[Extractor], dataset: Dataset) -> TrainingData:
        frames = stack(feature, self.bank.of(dataset, feature))
        data = TrainingData(frames, dataset.labels(dataset.classes), dataset.classes, self.seed)
        return data.capped(self.plan.recipe.frames_per_class)

    def _frames(self, feature: Part[Extractor], units: Units) -> Frames:
        return units.cut(feature, self.bank.of(units.dataset, feature))

    def _summaries(self, units: Units) -> dict[str, Floats]:
        features = {key_of(f.key, units.key): f for f in features_of(self.plan.pairs)}
        found = self.cache.get(features)
        for key in features.keys() - found.keys():
            found[key] = self._frames(features[key], units).means().astype(np.float32)
            self.cache.put("summaries", units.dataset.classes, {key: found[key]})
        return {feature.name: found[key] for key, feature in features.items()}


def _fit(pair: Pair, data: TrainingData) -> object:
    return describe_fit(pair.classifier, Member.train(pair, data).classifier)


def _member_key(member: Member) -> str:
    """Hash a member by its fitted state, which holds whatever shaped it."""
    state = hashlib.sha256(pack(member.classifier.state())).hexdigest()
    return key_of(member.pair.classifier.key, member.pair.feature.key, state)
