"""Voting in which better members count for more."""

from typing import Self

import numpy as np

from polyfuse.core import REJECTED, Combiner, Floats, Opinions, TuningData, normalise
from polyfuse.plugins.combiners.pooling import pool

# A member no better than chance still decides when nobody else votes.
_LEAST_WEIGHT = 1e-3


class WeightedVote(Combiner):
    """Weights each vote by log((M - 1) x right / wrong), the best choice if errors are independent.

    Support is a share of the weight of all who saw the sample, so a rejection lowers it.
    """

    complexity = 3

    def fit(self, data: TuningData) -> Self:
        labels = data.opinions.labels
        right = (labels == data.truth).sum(axis=1)
        wrong = (labels != REJECTED).sum(axis=1) - right
        # Two guesses at chance are added, so that a flawless member has a finite weight.
        rivals = max(len(data.opinions.classes) - 1, 1)
        chance = 2 / (rivals + 1)
        odds = (right + chance) / (wrong + chance * rivals)
        self.weights_ = np.log(rivals * odds).clip(_LEAST_WEIGHT)
        return self

    def support(self, opinions: Opinions) -> Floats:
        return pool(self.weights(opinions), opinions.votes().astype(np.float64))

    def weights(self, opinions: Opinions) -> Floats:
        return normalise(self.weights_[:, None] * opinions.seen, axis=0)

    def depends_on_classes(self) -> bool:
        return False
