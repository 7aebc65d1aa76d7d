"""Long-term averaging (Chen, Wang and Chi, 1997, Eq. 37-38)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polyfuse.core import Classifier, Floats, Frames, TrainingData
from polyfuse.plugins.classifiers.mahalanobis import (
    Covariance,
    class_whiteners,
    inverse_distance_shares,
)


@dataclass(kw_only=True)
class Distance(Classifier):
    """Scores a sample by minus the squared distance from its mean frame to each class's.

    Args:
        covariance: Weigh directions by each class's own covariance, or by their mean.
    """

    covariance: Covariance = "own"

    def least_frames(self) -> int:
        return 32

    def fit(self, data: TrainingData) -> Self:
        classes = data.by_class()
        self.means_ = np.stack([values.mean(axis=0, dtype=np.float64) for values in classes])
        self.whiteners_ = class_whiteners(classes, self.covariance)
        return self

    def score(self, frames: Frames) -> Floats:
        means = frames.means()
        offsets = ((means - m) @ w for m, w in zip(self.means_, self.whiteners_, strict=True))
        return -np.column_stack([np.vecdot(offset, offset) for offset in offsets])

    def probabilities(self, scores: Floats) -> Floats:
        return inverse_distance_shares(scores)
