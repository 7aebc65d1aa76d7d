"""Multinomial logistic regression by scikit-learn, returned as plain arrays."""

import numpy as np

from polyfuse.core import Floats, Ints


def fit_softmax(values: Floats, labels: Ints, cost: float) -> tuple[Floats, Floats]:
    """Return columns x classes of weights, and each class's bias. Every class needs a row."""
    from sklearn.linear_model import LogisticRegression  # Slow to import; scoring never needs it.

    model = LogisticRegression(C=cost, max_iter=1000).fit(values, labels)
    weights, biases = model.coef_.T, model.intercept_
    if len(biases) == 1:
        return weights * [-0.5, 0.5], biases * [-0.5, 0.5]
    return np.ascontiguousarray(weights), biases
