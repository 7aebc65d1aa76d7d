"""What the two classifiers that measure Mahalanobis distances share."""

from typing import Literal, TypeAlias

import numpy as np

from polyfuse.core import Floats, normalise
from polyfuse.plugins.scaling import covariance, whitener

Covariance: TypeAlias = Literal["own", "pooled"]


def class_whiteners(classes: list[Floats], kind: Covariance) -> Floats:
    """Return classes x dimensions x dimensions, from each class's covariance or their mean."""
    covariances = np.stack([covariance(values) for values in classes])
    if kind == "pooled":
        covariances[:] = covariances.mean(axis=0)
    return whitener(covariances)


def inverse_distance_shares(scores: Floats) -> Floats:
    """Apply Eq. 2 with g = 1/s to scores that are negated distances."""
    return normalise(1 / np.maximum(-scores, 1e-12))
