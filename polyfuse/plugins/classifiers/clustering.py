"""Codebooks by the splitting method of Linde, Buzo and Gray."""

import numpy as np

from polyfuse.core import Floats, Ints


def codebook(values: Floats, size: int, steps: int = 10) -> Floats:
    """Split the cells with the most distortion until there are `size`, refining each time."""
    centres: Floats = values.mean(axis=0, keepdims=True)
    columns = np.vstack([values.T, np.ones_like(values[:, 0])])
    while len(centres) < size:
        centres = _refine(columns, _split(values, centres, size), steps)
    return centres


def nearest(values: Floats, centres: Floats) -> Ints:
    """Return the number of each frame's nearest centre."""
    closeness = values @ centres.T
    closeness -= 0.5 * np.vecdot(centres, centres)
    cells: Ints = closeness.argmax(axis=1)
    return cells


def membership(cells: Ints, count: int) -> Floats:
    """Return cells x frames: one where the frame is in the cell."""
    return np.asarray(cells == np.arange(count)[:, None], dtype=np.float32)


def _split(values: Floats, centres: Floats, size: int) -> Floats:
    cells = nearest(values, centres)
    inside = membership(cells, len(centres))
    squares = inside @ (values - centres[cells]) ** 2
    widest = np.argsort(-squares.sum(axis=1), kind="stable")[: size - len(centres)]
    nudge = np.zeros_like(centres)
    nudge[widest] = 0.1 * np.sqrt(squares / inside.sum(axis=1, keepdims=True).clip(1))[widest]
    return np.concatenate([centres - nudge, (centres + nudge)[widest]])


def _refine(columns: Floats, centres: Floats, steps: int) -> Floats:
    """Take k-means steps. Each column is a frame, followed by a one."""
    for _ in range(steps):
        # Frames run along the last axis, where numpy reduces over the few centres fastest.
        closeness = np.hstack([centres, -0.5 * np.vecdot(centres, centres)[:, None]]) @ columns
        inside = np.equal(closeness, closeness.max(axis=0), out=closeness)
        sums, counts = np.hsplit(inside @ columns.T, [-1])
        centres = np.where(counts > 0, sums / np.maximum(counts, 1), centres)
    return centres
