"""Vector quantisation (Chen, Wang and Chi, 1997, Eq. 39-40)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import Floats, FrameClassifier, TrainingData, between
from polyfuse.plugins.classifiers.clustering import codebook
from polyfuse.plugins.classifiers.mahalanobis import (
    Covariance,
    class_whiteners,
    inverse_distance_shares,
)
from polyfuse.plugins.scaling import FAR


@dataclass(kw_only=True)
class VectorQuantiser(FrameClassifier):
    """Scores a frame by minus its squared distance to each class's nearest codeword.

    Args:
        codewords: The size of each class's codebook.
        covariance: The paper uses each class's own, which favours classes that spread widely.
    """

    codewords: Annotated[int, between(1, 4096)] = 32
    covariance: Covariance = "pooled"

    def least_frames(self) -> int:
        return max(self.codewords, 32)

    def fit(self, data: TrainingData) -> Self:
        self.centre_ = data.frames.values.mean(axis=0)
        classes = [values - self.centre_ for values in data.by_class()]
        self.whiteners_ = class_whiteners(classes, self.covariance).astype(np.float32)
        whitened = (values @ w for values, w in zip(classes, self.whiteners_, strict=True))
        self.codebooks_ = np.stack([codebook(values, self.codewords) for values in whitened])
        return self

    def score_frames(self, values: Floats) -> Floats:
        whitened = self.whiteners_.swapaxes(1, 2) @ (values - self.centre_).T
        whitened.clip(-FAR, FAR, out=whitened)
        closeness = (2 * self.codebooks_) @ whitened
        closeness -= np.vecdot(self.codebooks_, self.codebooks_)[:, :, None]
        scores: Floats = closeness.max(axis=1) - np.einsum("cdf,cdf->cf", whitened, whitened)
        return scores.T

    def probabilities(self, scores: Floats) -> Floats:
        return inverse_distance_shares(scores)
