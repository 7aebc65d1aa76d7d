"""Stacked generalisation."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import Combiner, Floats, Opinions, TuningData, between, softmax
from polyfuse.plugins.combiners.pooling import at_most, profiles
from polyfuse.plugins.regression import fit_softmax

# Probabilities that the regression is fitted to.
_MOST_VALUES = 8_000_000


@dataclass(kw_only=True)
class Stacking(Combiner):
    """Logistic regression from every member's probability of every class.

    Args:
        cost: The inverse of the penalty on the weights; scikit-learn's C.
    """

    cost: Annotated[float, between(1e-6, 1e9)] = 1

    complexity = 5

    def fit(self, data: TuningData) -> Self:
        members, _, classes = data.opinions.probabilities.shape
        data = at_most(data, max(_MOST_VALUES // (members * classes), 2000))
        # A class that tuning lacks could never win, so it gets one sample on which all agree.
        absent = np.setdiff1d(np.arange(classes), data.truth)
        agreed = np.tile(np.eye(classes)[absent] - 1 / classes, members)
        inputs = np.vstack([_inputs(data.opinions), agreed])
        truth = np.append(data.truth, absent)
        self.weights_, self.biases_ = fit_softmax(inputs, truth, self.cost)
        return self

    def support(self, opinions: Opinions) -> Floats:
        # Classes x samples, where numpy reduces over the few classes fastest.
        shares = opinions.probabilities
        weights = self.weights_.reshape(len(shares), shares.shape[2], -1).astype(np.float32)
        logits = self.biases_[:, None].astype(np.float32) - weights.mean(axis=1).T @ opinions.seen
        for own, member in zip(weights, shares, strict=True):
            logits += own.T @ member.T
        return softmax(logits, axis=0).T

    def depends_on_classes(self) -> bool:
        return True


def _inputs(opinions: Opinions) -> Floats:
    """Measure probabilities from chance, so that a member who missed the sample adds nothing."""
    return profiles(opinions.probabilities - opinions.seen[:, :, None] / len(opinions.classes))
