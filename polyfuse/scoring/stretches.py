"""Who speaks when, from the log-likelihood ratios of a recording's clips."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Floats, Ints

#: The speaker of a stretch that is nobody we know.
UNKNOWN = -1

# An LLR that every class beats.
_NEVER = -1e9


class Stretch(NamedTuple):
    start: float
    end: float
    speaker: int


def stretches(clips: Floats, llrs: Floats, threshold: float | None, cost: float) -> list[Stretch]:
    """Find the likeliest run of speakers. `clips` are rows of `Clip`, and may overlap.

    A stranger scores `threshold` on every clip, and a change of speaker must gain `cost`, in LLR x
    seconds. With no threshold, nobody is a stranger. Silence between stretches is left out.
    """
    if not len(clips):
        return []
    starts, ends = _cells(clips)
    stranger = _NEVER if threshold is None else threshold
    evidence = np.column_stack([np.nan_to_num(llrs), np.full(len(llrs), stranger)])
    path = _best_path(evidence * (ends - starts).clip(0.01)[:, None], cost)
    speakers = np.where(path == llrs.shape[1], UNKNOWN, path)
    cells = np.flatnonzero(ends > starts)
    pauses = np.cumsum(np.append(0, starts[cells[1:]] > ends[cells[:-1]] + 0.5))
    found = []
    for (speaker, _), run in groupby(
        range(len(cells)), lambda at: (speakers[cells[at]], pauses[at])
    ):
        first, last = cells[list(run)][[0, -1]]
        found.append(
            Stretch(round(float(starts[first]), 2), round(float(ends[last]), 2), int(speaker))
        )
    return found


def _cells(clips: Floats) -> tuple[Floats, Floats]:
    """Give each moment to the clip whose centre is nearest, if there is speech around it."""
    centres = clips[:, :2].mean(axis=1)
    middles = (centres[1:] + centres[:-1]) / 2
    starts = np.maximum(np.append(-np.inf, middles), clips[:, 3])
    return starts, np.minimum(np.append(middles, np.inf), clips[:, 4])


def _best_path(evidence: Floats, cost: float) -> Ints:
    """Viterbi's algorithm, where every change of state costs the same."""
    totals = np.zeros(evidence.shape[1])
    leaders, switched = (
        np.zeros(len(evidence), dtype=np.int64),
        np.zeros(evidence.shape, dtype=bool),
    )
    for at, row in enumerate(evidence):
        leaders[at] = totals.argmax()
        switched[at] = totals < totals.max() - cost
        totals = np.maximum(totals, totals.max() - cost) + row
    path = np.full(len(evidence), totals.argmax())
    for at in range(len(evidence) - 1, 0, -1):
        path[at - 1] = leaders[at] if switched[at, path[at]] else path[at]
    return path
