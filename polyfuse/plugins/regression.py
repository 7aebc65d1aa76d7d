"""Multinomial logistic regression.

It finds scikit-learn's solution in under half the time, and without its second of imports.
"""

import numpy as np

from polyfuse.core import Floats, Ints


def fit_softmax(values: Floats, labels: Ints, cost: float) -> tuple[Floats, Floats]:
    """Return columns x classes of weights, and each class's bias. Every class needs a row."""
    from scipy.optimize import minimize  # Slow to import, and scoring never needs it.

    classes = labels.max() + 1
    rows = np.arange(len(labels))
    inputs = np.hstack([values, np.ones((len(labels), 1))], dtype=np.float32)
    # scikit-learn gives two classes one vector, which is the difference between our two.
    decay = np.full(inputs.shape[1], (2 if classes == 2 else 1) / cost)
    decay[-1] = 0

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(classes, -1)
        # Rows run along the last axis, where numpy reduces over the few classes fastest.
        logits = weights.astype(np.float32) @ inputs.T
        logits -= logits.max(axis=0)
        errors = np.exp(logits)
        totals = errors.sum(axis=0)
        pull = decay * weights
        errors /= totals
        errors[labels, rows] -= 1
        loss = (np.log(totals) - logits[labels, rows]).sum(dtype=float) + np.vdot(pull, weights) / 2
        return loss / len(rows), (errors @ inputs + pull).ravel() / len(rows)

    start = np.zeros(classes * len(decay))
    options = {"maxiter": 1000, "gtol": 1e-4, "ftol": 1e-14}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    weights = found.x.reshape(classes, -1).T
    return np.ascontiguousarray(weights[:-1]), weights[-1].copy()
