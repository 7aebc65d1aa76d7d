"""Array types, and the few functions for which scipy would cost too much import time."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The names tell the reader the kind of element. numpy's own typing loses track of it in
# ordinary arithmetic, so it is not checked.
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]


def normalise(weights: Floats, axis: int = -1) -> Floats:
    """Scale non-negative weights to sum to one. Where all are zero they stay zero."""
    total = weights.sum(axis=axis, keepdims=True)
    shares: Floats = weights / np.where(total > 0, total, 1)
    return shares


def softmax(logits: Floats, axis: int = -1) -> Floats:
    """Turn logarithms of weights into shares. Where all are -inf, the shares are zero."""
    top = logits.max(axis=axis, keepdims=True)
    return normalise(np.exp(logits - np.where(np.isfinite(top), top, 0)), axis)


def log_sum_exp(logs: Floats, axis: int = -1) -> Floats:
    """Return log(sum(exp(logs))) without overflow."""
    top = logs.max(axis=axis, keepdims=True)
    shifted = logs - top
    total: Floats = np.log(np.exp(shifted, out=shifted).sum(axis=axis)) + top.squeeze(axis)
    return total


def sigmoid(logits: Floats) -> Floats:
    """Return 1 / (1 + exp(-logits)) without overflow."""
    shares: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return shares
