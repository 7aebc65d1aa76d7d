"""One SVM with an RBF kernel: a few positives against a large pool of negatives."""

from typing import NamedTuple

import numpy as np

from polyfuse.core import Floats, Ints

# Negatives in the first working set, and libsvm's own stopping tolerance.
_FIRST_NEGATIVES = 400
_TOLERANCE = 1e-3


class Machine(NamedTuple):
    """The dual coefficients of the positives and of the pool's negatives, and the bias."""

    positive: Floats
    negative: Floats
    bias: float


def lifted(values: Floats, gamma: float) -> Floats:
    """Return frames in the form that makes `kernel` one product and one exponential."""
    ones = np.ones((len(values), 1))
    squares = np.vecdot(values, values)[:, None]
    return np.hstack([2 * gamma * values, -gamma * squares, -gamma * ones], dtype=np.float32)


def anchored(values: Floats) -> Floats:
    """Return support vectors in the form that `kernel` takes."""
    squares = np.vecdot(values, values)[..., None]
    return np.concatenate([values, np.ones_like(squares), squares], axis=-1, dtype=np.float32)


def kernel(anchors: Floats, lifts: Floats) -> Floats:
    """Return anchors x frames of exp(-gamma |x - y|^2)."""
    exponents = anchors @ lifts.T
    # Under this, results are subnormal floats, which processors handle very slowly.
    exponents.clip(-60, 0, out=exponents)
    return np.asarray(np.exp(exponents, out=exponents))


def solve(positives: Floats, pool: Floats, usable: Ints, gamma: float, cost: float) -> Machine:
    """Fit libsvm with balanced classes, against the `usable` rows of the pool.

    Most negatives are far from the positives and end with no weight. So libsvm gets only the
    nearest, and then any others that break the margin, until none does: the solution is the same.
    """
    from sklearn import config_context, svm  # Slow to import, and scoring never needs it.

    total = len(positives) + len(usable)
    weights = {1: total / (2 * len(positives)), 0: total / (2 * len(usable))}
    solver = svm.SVC(C=cost, kernel="precomputed", class_weight=weights, tol=_TOLERANCE)
    everything = lifted(pool[usable], gamma)
    nearness = kernel(anchored(positives), everything).mean(axis=0)
    working = np.argsort(-nearness, kind="stable")[:_FIRST_NEGATIVES]
    while True:
        rows = np.concatenate([positives, pool[usable[working]]])
        gram = kernel(anchored(rows), lifted(rows, gamma)).astype(np.float64)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            solver.fit(gram, (np.arange(len(rows)) < len(positives)).astype(int))
        duals = solver.dual_coef_[0].astype(np.float32)
        outputs = duals @ kernel(anchored(rows[solver.support_]), everything) + solver.intercept_
        outputs[working] = -np.inf
        if not (breaking := np.flatnonzero(outputs > -1 + _TOLERANCE)).size:
            break
        # Those close to the margin would only be added in the next round.
        close = np.argsort(-outputs, kind="stable")[: min(2 * len(breaking) + 50, len(working))]
        working = np.append(working, close[np.isfinite(outputs[close])])
    coefficients = np.zeros(len(rows), np.float32)
    negative = np.zeros(len(pool), np.float32)
    coefficients[solver.support_] = duals
    negative[usable[working]] = coefficients[len(positives) :]
    return Machine(coefficients[: len(positives)], negative, float(solver.intercept_[0]))
