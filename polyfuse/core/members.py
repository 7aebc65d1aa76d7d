"""Trained pairs, and how their raw scores become opinions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Classifier
from polyfuse.core.decision import with_rejections
from polyfuse.core.frames import Frames, TrainingData
from polyfuse.core.opinions import REJECTED, Opinions
from polyfuse.core.parts import Pair
from polyfuse.core.scoring import Scoring


@dataclass(frozen=True)
class Member:
    """A pair with its fitted classifier."""

    pair: Pair
    classifier: Classifier
    classes: tuple[str, ...]

    @classmethod
    def train(cls, pair: Pair, data: TrainingData) -> "Member":
        """Fit a pair's classifier."""
        with pair.classifier.blamed():
            classifier = pair.classifier.new()
            classifier.fit(data)
        return cls(pair, classifier, data.classes)

    def scores(self, frames: Frames) -> Floats:
        """Return samples x classes; zero for samples with no frames."""
        seen = np.flatnonzero(frames.counts)
        scores = np.zeros((len(frames), len(self.classes)), dtype=np.float32)
        if len(seen):
            with self.pair.classifier.blamed():
                raw = self.classifier.score(frames.take(seen))
                scores[seen] = self._checked(raw, len(seen), "scores")
        return scores

    def scores_and_evidence(self, frames: Frames) -> tuple[Floats, Ints]:
        return self.scores(frames), frames.counts

    def probabilities(self, scores: Floats, evidence: Ints) -> Floats:
        """Return samples x classes; zero for samples with no frames."""
        seen = np.flatnonzero(evidence)
        probabilities = np.zeros_like(scores)
        if len(seen):
            with self.pair.classifier.blamed():
                shares = self.classifier.probabilities(scores[seen].astype(np.float64))
                probabilities[seen] = self._checked(shares, len(seen), "probabilities")
        return probabilities

    def enrolled(self, frames: dict[str, Floats], as_guests: bool = False) -> "Member":
        """Return a copy that has learnt these classes. New ones come after the others."""
        state = self.classifier.state()
        rows = {name: list(state[name]) for name in self.classifier.per_class}
        classes = (*self.classes, *(label for label in frames if label not in self.classes))
        places = {label: place for place, label in enumerate(classes)}
        for label, values in frames.items():
            at = places[label]
            known = {name: rows[name][at] for name in rows} if at < len(self.classes) else None
            with self.pair.classifier.blamed():
                for name, row in self.classifier.fit_class(values, known).items():
                    rows[name][at : at + 1] = [row]
        member = self._with(classes, {name: np.stack(each) for name, each in rows.items()})
        member.classifier.guests = self.classifier.guests + len(frames) * as_guests
        return member

    def as_all_guests(self) -> "Member":
        """Return a copy in which no class sways another's score."""
        member = self._with(self.classes, {})
        member.classifier.guests = len(self.classes)
        return member

    def with_only_guests(self, data: TrainingData) -> "Member":
        """Return a copy that keeps the shared parameters, and has these classes instead."""
        member = self._with(data.classes, {}).as_all_guests()
        with self.pair.classifier.blamed():
            member.classifier.fit_classes(data)
        return member

    def without(self, label: str) -> "Member":
        """Return a copy that holds nothing of one class's own."""
        state = self.classifier.state()
        at = self.classes.index(label)
        arrays = {name: np.delete(state[name], at, axis=0) for name in self.classifier.per_class}
        return self._with(self.classes[:at] + self.classes[at + 1 :], arrays)

    def _with(self, classes: tuple[str, ...], arrays: dict[str, Floats]) -> "Member":
        state = {**self.classifier.state(), **arrays}
        classifier = self.pair.classifier.new().restore(state, self.classifier.state_version)
        return Member(self.pair, classifier, classes)

    def _checked(self, values: Floats, samples: int, what: str) -> Floats:
        return self.pair.classifier.checked(values, (samples, len(self.classes)), what)


def form_opinions(
    members: Sequence[Member], scoring: Scoring, thresholds: Sequence[float] | None = None
) -> Opinions:
    """Add probabilities and labels to raw scores. Members reject only if they have thresholds."""
    rows = zip(members, scoring.scores, scoring.evidence, strict=True)
    probabilities = np.stack([member.probabilities(*row) for member, *row in rows])
    opinions = Opinions(
        classes=members[0].classes,
        features=tuple(member.pair.feature.name for member in members),
        scores=scoring.scores,
        probabilities=probabilities,
        labels=np.where(scoring.evidence > 0, probabilities.argmax(axis=2), REJECTED),
        evidence=scoring.evidence,
        summaries=scoring.summaries,
    )
    return opinions if thresholds is None else with_rejections(opinions, thresholds)
