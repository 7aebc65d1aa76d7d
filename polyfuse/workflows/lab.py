"""Trains members and scores units, doing only what the store does not already hold."""

import hashlib
import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.frames import TrainingData
from polyfuse.core.keys import key_of, source_key
from polyfuse.core.members import Member, require_enough_frames
from polyfuse.core.parts import Pair, Part, features_of, takes_rows
from polyfuse.core.scoring import Scoring
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.cache import Cache
from polyfuse.storage.model_format import describe_fit, restore_fit
from polyfuse.storage.state import pack
from polyfuse.workflows.bank import Clips, FeatureBank
from polyfuse.workflows.extraction import Extraction
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.rows import RowBank
from polyfuse.workflows.units import ClipUnits, SegmentUnits, Units, segment_bounds
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)

# Frames in one scoring task.
_BATCH = 20_000
# Members of small tables train and score in less time than a process takes to start.
_FEW_ROWS = 5000
# Neighbouring segments are nearly the same evidence, so more folds would discard most of them.
_SEGMENT_FOLDS = 2


class Unsaved(NamedTuple):
    """Work done to check the data. It waits to be stored, as bad data must leave no store."""

    kind: str
    classes: Sequence[str]
    key: str
    value: Any


class Lab:
    """Carries out one plan."""

    def __init__(
        self,
        plan: Plan,
        cache: Cache,
        workers: Workers,
        seed: int = 0,
        unsaved: Sequence[Unsaved] = (),
    ) -> None:
        self.plan, self.cache, self.workers, self.seed = plan, cache, workers, seed
        files = FeatureBank(Extraction.of(plan.features, plan.recipe), workers)
        self.bank = RowBank() if takes_rows(plan.features) else files
        self._clips: dict[str, Clips] = {}
        self._unsaved = list(unsaved)

    def narrowed(self, plan: Plan) -> "Lab":
        """Return a lab for a plan with no new features, which extracts nothing a second time."""
        lab = copy(self)
        lab.plan = plan
        return lab

    def clips(self, dataset: Dataset) -> Clips:
        """Say where a dataset's speech is."""
        key = self._clips_key(dataset)
        if key not in self._clips:
            stored = self.cache.get([key]).get(key)
            self._clips[key] = Clips(**stored) if stored else self.bank.clips(dataset)
            if not stored:
                self._unsaved.append(Unsaved("clips", dataset.classes, key, vars(self._clips[key])))
        return self._clips[key]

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

    def train(
        self, dataset: Dataset, background: Dataset | None, copies: Dataset | None
    ) -> list[Member]:
        """Return a member for each of the plan's pairs."""
        others = {"background": background} if background else {"copies": copies} if copies else {}
        keys = [self._training_key(pair, dataset, others) for pair in self.plan.pairs]
        pairs = dict(zip(keys, self.plan.pairs, strict=True))
        fitted = self.cache.get(pairs)
        missing = {key: pair for key, pair in pairs.items() if key not in fitted}
        tasks = [(pair, self._training_data(pair, dataset, others)) for pair in missing.values()]
        trained = self._workers_for(dataset).map_fits(_fit, tasks, "Training members")
        for key, state in zip(missing, trained, strict=True):
            fitted[key] = state
            self._keep("member", dataset.classes, key, state)
        return [
            Member(pair, restore_fit(pair.classifier, fitted[key]), dataset.classes)
            for key, pair in zip(keys, self.plan.pairs, strict=True)
        ]

    def units(self, dataset: Dataset, kind: str, in_folds: bool = False) -> Units:
        """Cut a dataset into recordings, clips or the recipe's segments."""
        segments, feature = self.plan.recipe.segments, self.plan.segment_feature
        if not (kind == "segment" and segments and feature and isinstance(self.bank, FeatureBank)):
            key, clips = self._clips_key(dataset), self.clips(dataset)
            return ClipUnits(dataset, key, clips, kind == "recording", self.plan.hears_voices)
        shape = segments.frames, _SEGMENT_FOLDS if in_folds else 1
        key = key_of("segments", self._clips_key(dataset), feature.key, shape)
        if (bounds := self.cache.get([key]).get(key)) is None:
            bounds = segment_bounds(dataset, self.bank.times(dataset, feature), *shape)
            self._keep("segments", dataset.classes, key, bounds)
        return SegmentUnits(dataset, key, segments.frames, *bounds)

    def score(self, members: Sequence[Member], units: Units) -> Scoring:
        """Return the members' output on some units."""
        keyed = {key_of(_member_key(member), units.key): member for member in members}
        found = self.cache.get(keyed)
        missing = {key: member for key, member in keyed.items() if key not in found}
        features = features_of(member.pair for member in missing.values())
        batches = {f.name: units.frames(self.bank, f).batches(_BATCH) for f in features}
        tasks = [(m, batch) for m in missing.values() for batch in batches[m.pair.feature.name]]
        done = iter(self._workers_for(units.dataset).map(Member.scores, tasks, "Scoring"))
        for key, member in missing.items():
            own = batches[member.pair.feature.name]
            scores = np.concatenate(list(islice(done, len(own))))
            found[key] = [scores, np.concatenate([batch.counts for batch in own])]
            self._keep("opinions", [*member.classes, *units.dataset.classes], key, found[key])
        next(done, None)  # Lets the progress bar finish.
        scores, evidence = map(np.stack, zip(*(found[key] for key in keyed), strict=True))
        summaries = self._summaries(units) if self.plan.uses_summaries else {}
        return units.pooled(Scoring(scores, evidence, summaries))

    def _workers_for(self, dataset: Dataset) -> Workers:
        return Workers(1) if dataset.is_table and len(dataset) < _FEW_ROWS else self.workers

    def _keep(self, kind: str, classes: Sequence[str], key: str, value: Any) -> None:
        self.cache.put(kind, sorted(set(classes)), {key: value})
        while self._unsaved:
            work = self._unsaved.pop()
            self.cache.put(work.kind, work.classes, {work.key: work.value})

    def _clips_key(self, dataset: Dataset) -> str:
        recipe = self.plan.recipe
        return key_of(
            dataset.fingerprint, recipe.clip_seconds, recipe.passband, source_key(Extractor)
        )

    def _training_key(self, pair: Pair, dataset: Dataset, others: dict[str, Dataset]) -> str:
        used = others if pair.classifier.component.uses_background else {}
        data = self._clips_key(dataset), {role: each.fingerprint for role, each in used.items()}
        shared = self.seed, self.plan.recipe.frames_per_class
        classifier = pair.classifier.key_without(pair.classifier.component.scoring_settings)
        return key_of(classifier, pair.feature.key, data, shared)

    def _training_data(
        self, pair: Pair, dataset: Dataset, others: dict[str, Dataset]
    ) -> TrainingData:
        data = self._frames_by_voice(pair.feature, dataset)
        counts = np.bincount(data.frame_labels, minlength=len(data.classes)).tolist()
        require_enough_frames(pair, dict(zip(data.classes, counts, strict=True)), dataset.source)
        used = others if pair.classifier.component.uses_background else {}
        extra: dict[str, Any] = {
            role: self._frames_by_voice(pair.feature, d) for role, d in used.items()
        }
        return replace(data, **extra)

    def _frames_by_voice(self, feature: Part[Extractor], dataset: Dataset) -> TrainingData:
        voices, labels = dataset.voices()
        owners = self.clips(dataset).owners
        frames, columns = self.bank.frames(dataset, feature), feature.settings.get("columns", ())
        data = TrainingData(frames, labels[owners], voices, self.seed, columns=columns)
        return data.capped(self.plan.recipe.frames_per_class)

    def _summaries(self, units: Units) -> dict[str, Floats]:
        features = {key_of(f.key, units.key): f for f in features_of(self.plan.pairs)}
        found = self.cache.get(features)
        for key in features.keys() - found.keys():
            found[key] = units.frames(self.bank, features[key]).means().astype(np.float32)
            self._keep("summaries", units.dataset.classes, key, found[key])
        return {feature.name: found[key] for key, feature in features.items()}


def _fit(pair: Pair, data: TrainingData) -> object:
    return describe_fit(pair.classifier, Member.train(pair, data).classifier)


def _member_key(member: Member) -> str:
    """Hash a member by its fitted state, which holds whatever shaped it."""
    state = hashlib.sha256(pack(member.classifier.state())).hexdigest()
    return key_of(member.pair.classifier.key, member.pair.feature.key, state)
