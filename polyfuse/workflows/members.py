"""Trains the members that the store does not already hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polyfuse.core.frames import TrainingData
from polyfuse.core.keys import key_of
from polyfuse.core.members import Member, require_enough_frames
from polyfuse.core.parts import Pair
from polyfuse.datasets.copies import copies_at_speeds
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.model_format import restore_fit
from polyfuse.workflows.corpus import Corpus
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.tasks import fit_member

# Past this many frames, copies for other processes would take gigabytes. Threads share one.
_MOST_TO_COPY = 1_000_000


def train_members(lab: Lab, corpus: Corpus, parts: Sequence[Dataset]) -> list[list[Member]]:
    """Return a member for each of the plan's pairs, trained on each part of the training data."""
    rounds = [[_Lesson.of(lab, corpus, pair, part) for pair in lab.plan.pairs] for part in parts]
    lessons = {lesson.key: lesson for each in rounds for lesson in each}
    fitted = lab.found(lessons)
    missing = [lesson for key, lesson in lessons.items() if key not in fitted]
    frames = max((lesson.checked_frames() for lesson in missing), default=0)
    tasks = ((lesson.pair, lesson.data()) for lesson in missing)
    here = lab.is_small(corpus.train) or frames > _MOST_TO_COPY
    trained = lab.workers.map(fit_member, tasks, "Training members", count=len(missing), here=here)
    for lesson, state in zip(missing, trained, strict=True):
        fitted[lesson.key] = state
        lab.keep("member", lesson.dataset.classes, lesson.key, state)
    return [[lesson.member(fitted[lesson.key]) for lesson in each] for each in rounds]


@dataclass(frozen=True)
class _Lesson:
    """All that one member learns from. Its frames are fetched only when it is their turn."""

    lab: Lab
    pair: Pair
    dataset: Dataset
    #: Other voices, by the name that `TrainingData` has for them.
    others: dict[str, Dataset]
    key: str

    @classmethod
    def of(cls, lab: Lab, corpus: Corpus, pair: Pair, dataset: Dataset) -> "_Lesson":
        component, recipe = pair.classifier.component, lab.plan.recipe
        others = _others(corpus, dataset, recipe.speeds) if component.uses_background else {}
        data = lab.clips_key(dataset), {role: each.fingerprint for role, each in others.items()}
        classifier = pair.classifier.key_without(component.scoring_settings)
        key = key_of(classifier, pair.feature.key, data, (lab.seed, recipe.frames_per_class))
        return cls(lab, pair, dataset, others, key)

    def checked_frames(self) -> int:
        """Count the frames, and refuse a class that has too few."""
        lab, classes = self.lab, self.dataset.classes
        labels = self.dataset.labels(classes)[lab.clips(self.dataset).owners]
        totals = np.bincount(labels, lab.bank.counts(self.dataset, self.pair.feature), len(classes))
        counts = totals.clip(max=lab.plan.recipe.frames_per_class).astype(int).tolist()
        by_class = dict(zip(classes, counts, strict=True))
        require_enough_frames(self.pair, by_class, self.dataset.source)
        others = (lab.bank.counts(each, self.pair.feature).sum() for each in self.others.values())
        return int(sum(counts) + sum(others))

    def data(self) -> TrainingData:
        others: dict[str, Any] = {role: self._by_voice(d) for role, d in self.others.items()}
        return replace(self._by_voice(self.dataset), **others)

    def member(self, state: Any) -> Member:
        return Member(self.pair, restore_fit(self.pair.classifier, state), self.dataset.classes)

    def _by_voice(self, dataset: Dataset) -> TrainingData:
        lab, feature, (voices, labels) = self.lab, self.pair.feature, dataset.voices()
        frames, columns = lab.bank.frames(dataset, feature), feature.settings.get("columns", ())
        owners = lab.clips(dataset).owners
        data = TrainingData(frames, labels[owners], voices, lab.seed, columns=columns)
        return data.capped(lab.plan.recipe.frames_per_class)


def _others(corpus: Corpus, part: Dataset, speeds: Sequence[float]) -> dict[str, Dataset]:
    if corpus.background:
        return {"background": corpus.background}
    copies = copies_at_speeds(corpus.train, speeds)
    return {"copies": copies.of_classes(set(part.classes))} if copies else {}
