"""Cosine scoring, for embeddings."""

from functools import cached_property
from typing import Self

import numpy as np

from polyfuse.core import MANY_CLASSES, Classifier, Floats, Frames, TrainingData, softmax


class Cosine(Classifier):
    """Scores a sample by the cosine between its mean direction and each class's."""

    learns_from_rivals = False
    per_class = ("sums_",)
    extends_classes = True
    most_classes = MANY_CLASSES

    def fit(self, data: TrainingData) -> Self:
        vars(self).pop("_classes", None)
        return self.fit_classes(data)

    def fit_class(self, values: Floats, known: dict[str, Floats] | None) -> dict[str, Floats]:
        return {"sums_": directions(values).sum(axis=0) + (known["sums_"] if known else 0)}

    def score(self, frames: Frames) -> Floats:
        samples = directions(frames.means(directions).astype(np.float32))
        return np.asarray(samples @ self._classes.T)

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(20 * scores)  # About the scale at which encoders are trained.

    @cached_property
    def _classes(self) -> Floats:
        return directions(vars(self)["sums_"])


def directions(values: Floats) -> Floats:
    """Flatten each item, and scale it to a length of one."""
    rows = values.reshape(len(values), -1)
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
