"""Logistic regression with a handful of weights, by Newton's method."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from polyfuse.core.arrays import Bools, Floats, sigmoid

#: Gives the loss, its gradient and its Hessian at some weights.
Objective: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]


def minimise(objective: Objective, penalty: Floats) -> Floats:
    """Return the weights w that minimise a convex loss + w' penalty w / 2."""

    def penalised(weights: Floats) -> tuple[float, Floats, Floats]:
        loss, gradient, hessian = objective(weights)
        pull = penalty @ weights
        return loss + pull @ weights / 2, gradient + pull, hessian + penalty

    weights = np.zeros(len(penalty))
    loss, gradient, hessian = penalised(weights)
    for _ in range(100):
        step = np.linalg.lstsq(hessian, gradient)[0]
        while step @ gradient > 1e-12 and (tried := penalised(weights - step))[0] > loss:
            step /= 2
        if step @ gradient <= 1e-12:
            break
        weights = weights - step
        loss, gradient, hessian = tried
    return weights


def weight_penalty(count: int, size: float, spread: float) -> Floats:
    """Penalise the weights' size, and how far each is from their mean."""
    penalty: Floats = size * np.eye(count) + spread * (np.eye(count) - 1 / count)
    return penalty


def fit_log_odds(
    inputs: Floats, is_target: Bools, penalty: Floats, prior: float = 0.5
) -> tuple[Floats, float]:
    """Return weights and a bias that turn inputs x trials into log-likelihood ratios.

    Targets together carry the weight `prior`, however many there are.
    """
    rows = np.vstack([inputs, np.ones(len(is_target))])
    shares = np.where(is_target, prior / is_target.sum(), (1 - prior) / (~is_target).sum())
    offset = np.log(prior / (1 - prior))
    signs = np.where(is_target, -1, 1)

    def objective(weights: Floats) -> tuple[float, Floats, Floats]:
        against = signs * (weights @ rows + offset)
        wrong = sigmoid(against)
        loss = shares @ (np.maximum(against, 0) - np.log(np.maximum(wrong, 1 - wrong)))
        return (
            loss,
            rows @ (shares * signs * wrong),
            (rows * (shares * wrong * (1 - wrong))) @ rows.T,
        )

    weights = minimise(objective, np.pad(penalty, (0, 1)))
    return weights[:-1], float(weights[-1])
