"""The gates of the gated pool, and one EM step on them (Eq. 5-6 and 10-21 of the 1997 paper).

Samples run along the last axis throughout.
"""

from typing import NamedTuple

import numpy as np

from polyfuse.core import Bools, Floats, normalise, softmax
from polyfuse.plugins.scaling import whitener

# Gates never shut a member out entirely, so one that alone saw a sample still counts.
_LEAST_SHARE = 1e-12


class Gate(NamedTuple):
    """One feature's gate: its share (beta), and each member's prior (lambda) and Gaussian."""

    share: Floats
    priors: Floats
    means: Floats
    covariances: Floats

    def weights(self, inputs: Floats) -> Floats:
        """Return members x samples for dimensions x samples: alpha (Eq. 5-6)."""
        whiteners = whitener(self.covariances).swapaxes(1, 2)
        offsets = whiteners @ inputs
        offsets -= whiteners @ self.means[:, :, None]
        scales = np.log(self.priors) + np.log(np.diagonal(whiteners, 0, 1, 2)).sum(axis=1)
        return softmax(scales[:, None] - 0.5 * np.einsum("jdt,jdt->jt", offsets, offsets), axis=0)


class View(NamedTuple):
    """A feature as a gate sees it: dimensions x samples, zero where it is not `present`."""

    inputs: Floats
    present: Bools

    def take(self, samples: Bools) -> "View":
        return View(self.inputs[:, samples], self.present[samples])


def uniform_gates(views: list[View], members: int) -> list[Gate]:
    """Return the paper's start, at which every member has the same weight everywhere."""
    return [
        Gate(
            share=np.array(1 / len(views)),
            priors=np.full(members, 1 / members),
            means=np.zeros((members, len(view.inputs))),
            covariances=np.tile(np.eye(len(view.inputs)), (members, 1, 1)),
        )
        for view in views
    ]


def mixing(gates: list[Gate], views: list[View], seen: Bools) -> Floats:
    """Return features x members x samples: beta times alpha, summing to one for each sample."""
    joint = np.stack(
        [
            gate.share
            * view.present
            * normalise((gate.weights(view.inputs) + _LEAST_SHARE) * seen, 0)
            for gate, view in zip(gates, views, strict=True)
        ]
    )
    return normalise(joint.reshape(-1, seen.shape[1]), axis=0).reshape(joint.shape)


def em_step(
    views: list[View], weights: Floats, likelihoods: Floats, shrinkage: float
) -> list[Gate]:
    """Re-estimate the gates, given their `mixing` and each member's probability of the truth."""
    joint = weights * likelihoods
    posteriors = joint / np.maximum(joint.sum(axis=(0, 1)), 1e-300) + _LEAST_SHARE
    total = posteriors.sum()
    return [
        _maximise(view.inputs, posterior, total, shrinkage)
        for view, posterior in zip(views, posteriors, strict=True)
    ]


def _maximise(inputs: Floats, posterior: Floats, total: float, shrinkage: float) -> Gate:
    counts = posterior.sum(axis=1)
    shares = posterior / counts[:, None]
    means = shares @ inputs.T
    scaled = (inputs * np.sqrt(row) for row in shares)
    own = np.stack([each @ each.T for each in scaled]) - means[:, :, None] * means[:, None, :]
    # The inputs are white, so the identity is their overall covariance. A trace of it always
    # stays, since a Gaussian that has collapsed onto a few samples cannot be inverted.
    covariances = (1 - shrinkage) * own + max(shrinkage, 1e-9) * np.eye(len(inputs))
    return Gate(np.array(counts.sum() / total), normalise(counts), means, covariances)
