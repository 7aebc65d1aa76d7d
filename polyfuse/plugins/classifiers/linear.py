"""Linear classifiers for rows."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from polyfuse.core import Floats, Ints, between
from polyfuse.plugins.classifiers.rows import RowClassifier
from polyfuse.plugins.regression import fit_softmax


class _Linear(RowClassifier):
    weights_: Floats
    biases_: Floats

    def logits(self, values: Floats) -> Floats:
        return np.asarray(values @ self.weights_ + self.biases_)


@dataclass(kw_only=True)
class LogisticRegression(_Linear):
    """Multinomial logistic regression.

    Args:
        cost: The inverse of the penalty on the weights; scikit-learn's C.
    """

    cost: Annotated[float, between(1e-6, 1e9)] = 1

    def learn(self, values: Floats, labels: Ints) -> None:
        self.weights_, self.biases_ = fit_softmax(values, labels, self.cost)


@dataclass(kw_only=True)
class LinearDiscriminant(_Linear):
    """A Gaussian for each class, all with one covariance.

    Args:
        shrinkage: How far to move the covariance towards a sphere. By default, as far as Ledoit
            and Wolf's estimate says.
    """

    shrinkage: Annotated[float, between(0, 1)] | None = None

    def learn(self, values: Floats, labels: Ints) -> None:
        counts = np.bincount(labels)
        means = np.stack([values[labels == label].mean(axis=0) for label in range(len(counts))])
        self.weights_ = np.linalg.solve(self._covariance(values - means[labels]), means.T)
        self.biases_ = np.log(counts) - np.vecdot(means, self.weights_.T) / 2

    def _covariance(self, residuals: Floats) -> Floats:
        # Pooling first lets a class have one row, which scikit-learn's own LDA does not.
        from sklearn.covariance import LedoitWolf, ShrunkCovariance

        identity = np.eye(residuals.shape[1])
        if np.abs(residuals).max() < 1e-9:
            return identity
        estimator = (
            LedoitWolf() if self.shrinkage is None else ShrunkCovariance(shrinkage=self.shrinkage)
        )
        estimator.set_params(store_precision=False).fit(residuals)
        return np.asarray(estimator.covariance_ + 1e-8 * identity)
