"""Logistic fusion of raw scores."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import (
    MANY_CLASSES,
    Combiner,
    Floats,
    Ints,
    Opinions,
    TuningData,
    between,
    log_sum_exp,
    minimise,
    normalise,
    softmax,
    weight_penalty,
)
from polyfuse.plugins.combiners.pooling import at_most

# A handful of weights needs no more scores than this from each member.
_MOST_SCORES = 200_000


@dataclass(kw_only=True)
class Logistic(Combiner):
    """The softmax of a weighted sum of raw scores, with one weight a member and none a class.

    Args:
        evenness: How strongly the weights are pulled together. The pull weakens as the number
            of sessions in the tuning data grows.
    """

    evenness: Annotated[float, between(0, 1e6)] = 10

    complexity = 3
    most_classes = MANY_CLASSES

    def fit(self, data: TuningData) -> Self:
        most = max(_MOST_SCORES // len(data.opinions.classes), 1000)
        data = at_most(data, most)
        scores = _centred(data.opinions)
        spreads = np.sqrt((scores**2).mean(axis=2).sum(axis=1) / data.opinions.seen.sum(1).clip(1))
        self.scales_ = np.where(spreads > 0, spreads, 1)
        scores /= self.scales_[:, None, None]
        spread = self.evenness / len(np.unique(data.groups))
        penalty = weight_penalty(len(scores), size=1 / len(data.truth), spread=spread)
        self.weights_ = minimise(lambda w: _cross_entropy(w, scores, data.truth), penalty)
        return self

    def support(self, opinions: Opinions) -> Floats:
        return softmax(np.tensordot(self.weights_ / self.scales_, _centred(opinions), axes=1))

    def weights(self, opinions: Opinions) -> Floats:
        signed = self.weights_[:, None] * opinions.seen
        return np.asarray(np.sign(signed) * normalise(np.abs(signed), axis=0))

    def depends_on_classes(self) -> bool:
        return False


def _centred(opinions: Opinions) -> Floats:
    scores = opinions.scores.astype(np.float64)
    return np.asarray(scores - scores.mean(axis=2, keepdims=True))


def _cross_entropy(weights: Floats, scores: Floats, truth: Ints) -> tuple[float, Floats, Floats]:
    logits = np.tensordot(weights, scores, axes=1)
    samples = np.arange(len(truth))
    weighted = scores * softmax(logits)
    expected = weighted.sum(axis=2)
    loss = (log_sum_exp(logits) - logits[samples, truth]).mean()
    gradient = (expected - scores[:, samples, truth]).mean(axis=1)
    hessian = np.tensordot(weighted, scores, axes=([1, 2], [1, 2])) - expected @ expected.T
    return loss, gradient, hessian / len(truth)
