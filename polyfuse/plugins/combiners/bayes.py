"""Combination in the Bayesian formalism (Chen, Wang and Chi, 1997, Eq. 26-29)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import (
    REJECTED,
    Combiner,
    Floats,
    Ints,
    Opinions,
    TuningData,
    between,
    normalise,
    softmax,
)


@dataclass(kw_only=True)
class Bayes(Combiner):
    """Multiplies the beliefs that each member's confusion matrix gives for its answer.

    Args:
        smoothing: How far to move each class's confusions towards the member's overall rates.
            At 0, as in the paper, a confusion that tuning never showed vetoes the class.
        balanced: Give every class the same prior. The paper uses the tuning counts, which
            the product then counts once for each member.
    """

    smoothing: Annotated[float, between(0, 1)] = 0.5
    balanced: bool = True

    complexity = 4

    def fit(self, data: TuningData) -> Self:
        classes = len(data.opinions.classes)
        members = zip(data.opinions.labels, data.opinions.seen, strict=True)
        confusions = [_confusions(data.truth[seen], said[seen], classes) for said, seen in members]
        self.beliefs_ = np.stack([self._beliefs(counts) for counts in confusions])
        return self

    def support(self, opinions: Opinions) -> Floats:
        logs = np.zeros((len(opinions), len(opinions.classes)))
        for beliefs, said, seen in zip(self.beliefs_, opinions.labels, opinions.seen, strict=True):
            with np.errstate(divide="ignore"):
                logs[seen] += np.log(beliefs)[said[seen]]
        return softmax(logs)

    def depends_on_classes(self) -> bool:
        return True

    def _beliefs(self, counts: Floats) -> Floats:
        """Return answers x classes: Eq. 27. An answer that was never given says nothing."""
        rates = (1 - self.smoothing) * normalise(counts) + self.smoothing * _overall_rates(counts)
        joint = rates if self.balanced else rates * counts.sum(axis=1, keepdims=True)
        return normalise(np.where(joint.any(axis=0), joint, 1).T)


def _confusions(truth: Ints, said: Ints, classes: int) -> Floats:
    """Return classes x (classes + 1) counts: Eq. 26. `REJECTED` indexes the last column."""
    counts = np.zeros((classes, classes + 1))
    np.add.at(counts, (truth, said), 1)
    return counts


def _overall_rates(counts: Floats) -> Floats:
    """Return the confusions of a member that has these totals but treats all classes alike."""
    right, rejected = np.trace(counts), counts[:, REJECTED].sum()
    shares = normalise(np.array([right, counts.sum() - right - rejected, rejected]) + 1)
    rates = np.full(counts.shape, shares[1] / (len(counts) - 1))
    np.fill_diagonal(rates, shares[0])
    rates[:, REJECTED] = shares[2]
    return rates
