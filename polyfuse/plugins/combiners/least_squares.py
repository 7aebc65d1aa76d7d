"""The linear pool with minimum-error weights."""

from typing import Self

import numpy as np

from polyfuse.core import Floats, Opinions, TuningData, normalise
from polyfuse.plugins.combiners.pooling import LinearPool, at_most

# A handful of weights needs no more probabilities than this from each member.
_MOST_VALUES = 500_000
# A member with no weight still decides when it alone saw the sample.
_LEAST_WEIGHT = 1e-9


class LeastSquares(LinearPool):
    """The weights, none negative and summing to one, whose pool has the least squared error."""

    complexity = 3

    def fit(self, data: TuningData) -> Self:
        data = at_most(data, max(_MOST_VALUES // len(data.opinions.classes), 2000))
        known = np.asarray(data.opinions.seen.any(axis=1))
        self.weights_ = np.full(len(known), _LEAST_WEIGHT)
        if known.any():
            self.weights_[known] += _best_weights(_error_products(data)[np.ix_(known, known)])
        return self

    def weights(self, opinions: Opinions) -> Floats:
        return normalise(self.weights_[:, None] * opinions.seen, axis=0)

    def depends_on_classes(self) -> bool:
        return False


def _error_products(data: TuningData) -> Floats:
    """Return members x members: the mean product of their errors, on samples that both saw."""
    seen = data.opinions.seen.astype(np.float64)
    errors = data.opinions.probabilities.astype(np.float64)
    errors[:, np.arange(len(data.truth)), data.truth] -= seen
    errors = errors.reshape(len(seen), -1)
    return np.asarray(errors @ errors.T / (seen @ seen.T).clip(1))


def _best_weights(products: Floats) -> Floats:
    """Minimise w'Cw over shares w. The w >= 0 that minimises w'Cw - 2 sum(w) is a multiple."""
    from scipy.optimize import nnls  # Slow to import, and scoring never needs it.

    # Means over different samples can make eigenvalues negative, and twins make them zero.
    values, axes = np.linalg.eigh(products)
    roots = np.sqrt(values.clip(1e-6 * values.max() + 1e-12))
    return normalise(nnls(roots[:, None] * axes.T, axes.sum(axis=0) / roots)[0])
