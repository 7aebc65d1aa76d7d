"""Mixtures of diagonal Gaussians, as float32 matrix products on standardised frames."""

from typing import NamedTuple

import numpy as np

from polyfuse.core import Floats
from polyfuse.plugins.classifiers.clustering import codebook, membership, nearest

# Frames in one product: small enough for the result to stay in the processor's cache.
_BLOCK = 1024


class Mixture(NamedTuple):
    """Weights (components), and means and variances (components x dimensions), or stacks."""

    weights: Floats
    means: Floats
    variances: Floats

    def coefficients(self) -> Floats:
        """Return the rows that turn `powers(x)` into each component's weighted log density."""
        precisions = 1 / self.variances
        spread = np.log(2 * np.pi * self.variances) + self.means**2 * precisions
        constant = np.log(self.weights) - 0.5 * spread.sum(axis=-1)
        rows = [constant[..., None], self.means * precisions, -0.5 * precisions]
        return np.concatenate(rows, axis=-1, dtype=np.float32)


def powers(values: Floats) -> Floats:
    """Return each frame as [1, x, x^2], in which a log density is linear."""
    return np.hstack([np.ones((len(values), 1), dtype=np.float32), values, values * values])


def start_mixture(values: Floats, components: int, floor: float) -> Mixture:
    """Make one Gaussian of each cell of a codebook."""
    cells = nearest(values, codebook(values, components, steps=4))
    return _maximise(membership(cells, components) @ powers(values), floor)


def improve_mixture(mixture: Mixture, values: Floats, steps: int, floor: float) -> Mixture:
    """Take EM steps. `floor` is added to every variance."""
    expanded = powers(values)
    for _ in range(steps):
        mixture = _maximise(moments(mixture.coefficients(), expanded), floor)
    return mixture


def moments(coefficients: Floats, expanded: Floats, columns: int | None = None) -> Floats:
    """Return each component's share of the sums of the first columns of `powers(x)`: the E-step."""
    sums = np.zeros(coefficients[:, :columns].shape)
    for start in range(0, len(expanded), _BLOCK):
        block = expanded[start : start + _BLOCK]
        shares = coefficients @ block.T
        shares -= shares.max(axis=0)
        # Under this, shares are subnormal floats, which processors handle very slowly.
        np.exp(shares.clip(-50, 0, out=shares), out=shares)
        sums += shares @ (block[:, :columns] / shares.sum(axis=0)[:, None])
    return sums


def _maximise(sums: Floats, floor: float) -> Mixture:
    counts = sums[:, :1] + 1e-6
    means, squares = np.hsplit(sums[:, 1:] / counts, 2)
    variances = np.maximum(squares - means**2, 0) + floor
    return Mixture(counts[:, 0] / counts.sum(), means, variances)
