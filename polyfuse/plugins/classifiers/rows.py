"""What the classifiers for table rows have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import Floats, FrameClassifier, Ints, TrainingData, between, log_sum_exp
from polyfuse.plugins.scaling import centre_and_scale

# The log-probability of a class that had no rows, as when a fold holds out its only one.
_UNTRAINED = -20.0


@dataclass(kw_only=True)
class RowClassifier(FrameClassifier):
    """Standardises columns, and scores a sample by its frames' mean log-probability.

    Args:
        rows: Above this many rows, the largest classes are thinned. Their priors are kept.
    """

    rows: Annotated[int, between(2, 10**9)] = 200_000

    @abstractmethod
    def learn(self, values: Floats, labels: Ints) -> None:
        """Fit standardised rows. There are at least two classes, and each has a row."""

    @abstractmethod
    def logits(self, values: Floats) -> Floats:
        """Return rows x classes of log-probabilities, give or take a constant for each row."""

    def fit(self, data: TrainingData) -> Self:
        counts = np.bincount(data.frame_labels, minlength=len(data.classes))
        data = data.capped(_most_of_a_class(counts, self.rows))
        self.trained_ = counts > 0
        labels = np.unique(data.frame_labels, return_inverse=True)[1]
        self.thinning_ = np.log(counts[self.trained_] / np.bincount(labels))
        self.centre_, self.scale_ = centre_and_scale(data.frames.values)
        if len(self.thinning_) > 1:
            self.learn(self._standardised(data.frames.values), labels)
        return self

    def score_frames(self, values: Floats) -> Floats:
        logits = np.tile(self.thinning_, (len(values), 1))
        if len(self.thinning_) > 1:
            logits += self.logits(self._standardised(values))
        scores = np.full((len(values), len(self.trained_)), _UNTRAINED)
        scores[:, self.trained_] = logits - log_sum_exp(logits)[:, None]
        return scores

    def _standardised(self, values: Floats) -> Floats:
        return np.asarray((values.astype(np.float64) - self.centre_) / self.scale_)


def _most_of_a_class(counts: Ints, rows: int) -> int:
    """Return the largest cap on a class that keeps the total within `rows`."""
    ordered = np.sort(counts)
    smaller = ordered.cumsum() - ordered
    return max(int(((rows - smaller) // np.arange(len(counts), 0, -1)).max()), 1)
