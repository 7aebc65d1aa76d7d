"""Trained pairs, and how their raw scores become opinions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Classifier
from polyfuse.core.decision import Winners
from polyfuse.core.errors import DataError, listing
from polyfuse.core.frames import Frames, TrainingData
from polyfuse.core.opinions import Opinions
from polyfuse.core.parts import Pair


@dataclass(frozen=True)
class Scored:
    """One member's output: samples x classes twice, and the frames behind each sample."""

    scores: Floats
    probabilities: Floats
    evidence: Ints

    @classmethod
    def join(cls, batches: Sequence["Scored"]) -> "Scored":
        """Put consecutive batches together."""
        fields = ((batch.scores, batch.probabilities, batch.evidence) for batch in batches)
        return cls(*map(np.concatenate, zip(*fields, strict=True)))

    def winners(self, samples: Ints | slice = slice(None)) -> Winners:
        """Apply the decision rule to the member's probabilities."""
        return Winners.of(self.probabilities[samples], self.probabilities[samples])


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

    def score(self, frames: Frames) -> Scored:
        """Score every sample that has frames."""
        return self.interpret(self.raw_scores(frames), frames.counts)

    def raw_scores(self, frames: Frames) -> Floats:
        """Return samples x classes; zero for samples with no frames."""
        seen = np.flatnonzero(frames.counts)
        scores = np.zeros((len(frames), len(self.classes)), dtype=np.float32)
        if len(seen):
            with self.pair.classifier.blamed():
                raw = self.classifier.score(frames.take(seen))
                scores[seen] = self._checked(raw, len(seen), "scores")
        return scores

    def interpret(self, scores: Floats, evidence: Ints) -> Scored:
        """Add probabilities to raw scores, which may come from the store."""
        seen = np.flatnonzero(evidence)
        probabilities = np.zeros_like(scores)
        if len(seen):
            with self.pair.classifier.blamed():
                shares = self.classifier.probabilities(scores[seen].astype(np.float64))
                probabilities[seen] = self._checked(shares, len(seen), "probabilities")
        return Scored(scores, probabilities, evidence)

    def _checked(self, values: Floats, samples: int, what: str) -> Floats:
        return self.pair.classifier.checked(values, (samples, len(self.classes)), what)


def require_enough_frames(pair: Pair, data: TrainingData, where: str) -> None:
    """Refuse classes that the pair's classifier could not learn."""
    least = pair.classifier.new().least_frames()
    counts = np.bincount(data.frame_labels, minlength=len(data.classes))
    short = [f"{data.classes[k]} ({counts[k]})" for k in np.flatnonzero(counts < least)]
    if short:
        raise DataError(
            f"Too little speech in {where}: {pair.name} needs {least} frames a speaker, and finds "
            f"fewer for {listing(short)}. Add recordings, or leave the speaker out."
        )


def gather_opinions(
    members: Sequence[Member],
    scored: Sequence[Scored],
    thresholds: Sequence[float],
    summaries: Mapping[str, Floats],
) -> Opinions:
    """Stack the members' outputs, each with its own rejection threshold applied."""
    labels = [each.winners().labels(t) for each, t in zip(scored, thresholds, strict=True)]
    return Opinions(
        classes=members[0].classes,
        features=tuple(member.pair.feature.name for member in members),
        scores=np.stack([each.scores for each in scored]),
        probabilities=np.stack([each.probabilities for each in scored]),
        labels=np.stack(labels),
        evidence=np.stack([each.evidence for each in scored]),
        summaries=summaries,
    )
