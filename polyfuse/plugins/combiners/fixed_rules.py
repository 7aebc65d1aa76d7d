"""Rules that learn nothing: the product, median, minimum and maximum of the probabilities."""

import numpy as np

from polyfuse.core import Combiner, Floats, Opinions, normalise, softmax

# Stands in for a probability of zero, so that members who rule out each other's answers still
# leave some class with support.
_LEAST = 1e-9


class Product(Combiner):
    """Supports each class by the geometric mean of its probabilities.

    That orders the classes as the product does, but neither underflows nor rounds to one.
    """

    complexity = 1

    def support(self, opinions: Opinions) -> Floats:
        logs = np.log(np.maximum(opinions.probabilities, _LEAST))
        logs[~opinions.seen] = 0
        return softmax(logs.sum(axis=0, dtype=np.float64) / _voters(opinions)[:, None])

    def weights(self, opinions: Opinions) -> Floats:
        return np.asarray(opinions.seen / _voters(opinions))


class Median(Combiner):
    """Supports each class by its median probability, which one wild member cannot move."""

    complexity = 2

    def support(self, opinions: Opinions) -> Floats:
        ordered = np.sort(_unseen_last(opinions), axis=0)
        voters = _voters(opinions)
        samples = np.arange(len(opinions))
        return _shares((ordered[(voters - 1) // 2, samples] + ordered[voters // 2, samples]) / 2)


class Minimum(Combiner):
    """Supports each class by its lowest probability: the class that nobody objects to wins."""

    complexity = 2

    def support(self, opinions: Opinions) -> Floats:
        return _shares(_unseen_last(opinions).min(axis=0))


class Maximum(Combiner):
    """Supports each class by its highest probability: the surest member wins."""

    complexity = 2

    def support(self, opinions: Opinions) -> Floats:
        return _shares(opinions.probabilities.max(axis=0))


def _voters(opinions: Opinions) -> Floats:
    return np.asarray(opinions.seen.sum(axis=0).clip(1))


def _unseen_last(opinions: Opinions) -> Floats:
    return np.where(opinions.seen[:, :, None], opinions.probabilities, 1)


def _shares(values: Floats) -> Floats:
    return normalise(values.astype(np.float64) + _LEAST)
