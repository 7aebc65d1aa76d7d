"""Finds nearest neighbours by brute force, a block of queries at a time."""

from collections.abc import Iterator

import numpy as np

from polyfuse.core import Bools, Floats

# Values in a block's largest array.
_BLOCK = 2**19


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Split rows so that an array of `width` values a row stays small."""
    step = max(_BLOCK // width, 1)
    return (slice(at, at + step) for at in range(0, rows, step))


def nearest(distances: Floats, count: int, tied: float = 1e-9) -> Bools:
    """Mark each row's `count` smallest, and any tied with them, so that order never decides."""
    place = min(count, distances.shape[1]) - 1
    furthest = np.partition(distances, place, axis=1)[:, place, None]
    near: Bools = distances <= furthest + tied
    return near


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """Return rows x others."""
    squares: Floats = (-2 * rows) @ others.T
    squares += np.vecdot(others, others)
    squares += np.vecdot(rows, rows)[:, None]
    np.maximum(squares, 0, out=squares)
    return squares
