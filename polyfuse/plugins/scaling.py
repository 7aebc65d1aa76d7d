"""Puts features on a common scale."""

import numpy as np

from polyfuse.core import Floats

#: A value this many deviations out is near nothing, and its square still fits in float32.
FAR = 1e6


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation; a constant column gets a scale of one."""
    centre = values.mean(axis=0, dtype=np.float64)
    scale = values.std(axis=0, dtype=np.float64)
    scale[scale <= 1e-6 * np.abs(centre)] = 1
    return centre.astype(np.float32), scale.astype(np.float32)


def covariance(values: Floats) -> Floats:
    """Return the covariance with divisor T, as in Eq. 38 of the 1997 paper."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    matrix: Floats = centred.T @ centred / len(values)
    return matrix


def whitener(covariances: Floats) -> Floats:
    """Return W, for one covariance C or a stack, with |x W|^2 the Mahalanobis length of x.

    A small ridge on the diagonal keeps W finite when C is singular.
    """
    variances = np.diagonal(covariances, axis1=-2, axis2=-1)
    if_constant = 1e-12 * variances.mean(axis=-1, keepdims=True) + 1e-20
    ridge = np.where(variances > 0, 1e-6 * variances, if_constant)
    lower = np.linalg.cholesky(covariances + ridge[..., None] * np.eye(variances.shape[-1]))
    return np.linalg.inv(lower).swapaxes(-1, -2)
