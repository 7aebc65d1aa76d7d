"""Trained pairs, and how their raw scores become opinions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Classifier
from polyfuse.core.errors import DataError, listing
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

    def without(self, label: str) -> "Member":
        """Return a copy that holds nothing of one class's own."""
        state, at = self.classifier.state(), self.classes.index(label)
        arrays = {name: np.delete(state[name], at, axis=0) for name in self.classifier.per_class}
        return self._with(self.classes[:at] + self.classes[at + 1 :], arrays)

    def _with(self, classes: tuple[str, ...], arrays: dict[str, Floats]) -> "Member":
        state = {**self.classifier.state(), **arrays}
        classifier = self.pair.classifier.new().restore(state, self.classifier.state_version)
        return Member(self.pair, classifier, classes)

    def _checked(self, values: Floats, samples: int, what: str) -> Floats:
        return self.pair.classifier.checked(values, (samples, len(self.classes)), what)


def require_enough_frames(pair: Pair, counts: dict[str, int], where: str) -> None:
    """Refuse classes that the pair's classifier could not learn."""
    least = pair.classifier.new().least_frames()
    what, whom = (
        ("speech", "speaker") if pair.feature.component.input == "audio" else ("data", "class")
    )
    if short := [f"{label} ({count})" for label, count in counts.items() if count < least]:
        raise DataError(
            f"Too little {what} in {where}: {pair.name} needs {least} frames of each {whom}, and "
            f"finds fewer for {listing(short)}. Add more, or leave the {whom} out."
        )


def form_opinions(members: Sequence[Member], scoring: Scoring) -> Opinions:
    """Add probabilities and labels to raw scores. Nothing that was seen is rejected yet."""
    rows = zip(members, scoring.scores, scoring.evidence, strict=True)
    probabilities = np.stack([member.probabilities(*row) for member, *row in rows])
    return Opinions(
        classes=members[0].classes,
        features=tuple(member.pair.feature.name for member in members),
        scores=scoring.scores,
        probabilities=probabilities,
        labels=np.where(scoring.evidence > 0, probabilities.argmax(axis=2), REJECTED),
        evidence=scoring.evidence,
        summaries=scoring.summaries,
    )
