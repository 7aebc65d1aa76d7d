"""Naive Bayes over histograms, for features whose values are far from Gaussian."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import Floats, FrameClassifier, Ints, TrainingData, between, normalise, softmax


@dataclass(kw_only=True)
class Histogram(FrameClassifier):
    """Scores a frame by the log of how often each class fell in the same bins.

    Args:
        bins: Bins for each dimension, placed to hold equal shares of all the training frames.
        smoothing: A count added to every bin, so that an empty one is no veto.
    """

    bins: Annotated[int, between(2, 256)] = 16
    smoothing: Annotated[float, between(0.001, 1000)] = 1

    learns_from_rivals = False
    per_class = ("counts_",)
    extends_classes = True
    shares = "the quantiles of all classes' frames"

    def fit(self, data: TrainingData) -> Self:
        self.edges_ = np.quantile(data.frames.values, np.arange(1, self.bins) / self.bins, axis=0).T
        return self.fit_classes(data)

    def fit_class(self, values: Floats, known: dict[str, Floats] | None) -> dict[str, Floats]:
        counts = np.stack([np.bincount(row, minlength=self.bins) for row in self._bins(values)])
        return {"counts_": counts + known["counts_"] if known else counts}

    def score_frames(self, values: Floats) -> Floats:
        logs = np.log(normalise(self.counts_ + self.smoothing))  # Classes x dimensions x bins.
        return sum(logs[:, at, row] for at, row in enumerate(self._bins(values))).T

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(4 * scores)  # A score is a mean, but rests on several independent frames.

    def _bins(self, values: Floats) -> list[Ints]:
        """Return the bin of every frame, for each dimension."""
        return [edges.searchsorted(row) for edges, row in zip(self.edges_, values.T, strict=True)]
