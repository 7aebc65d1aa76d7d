"""What the weighted combiners share."""

from abc import abstractmethod

import numpy as np

from polyfuse.core import Combiner, Floats, Opinions, TuningData


class LinearPool(Combiner):
    """Supports each class by a weighted mean of the members' probabilities."""

    @abstractmethod
    def weights(self, opinions: Opinions) -> Floats:
        """Return members x samples, summing to one over the members that saw the sample."""

    def support(self, opinions: Opinions) -> Floats:
        return pool(self.weights(opinions), opinions.probabilities)


def pool(weights: Floats, probabilities: Floats) -> Floats:
    """Return samples x classes, given members x samples of weights."""
    support: Floats = np.einsum("jt,jtk->tk", weights.astype(probabilities.dtype), probabilities)
    return support


def profiles(values: Floats) -> Floats:
    """Turn members x samples x classes into one row a sample."""
    members, samples, classes = values.shape
    return values.swapaxes(0, 1).astype(np.float32, order="C").reshape(samples, members * classes)


def at_most(data: TuningData, samples: int) -> TuningData:
    """Keep a seeded subsample of the tuning data."""
    return data.take(np.sort(data.rng().permutation(len(data.truth))[:samples]))
