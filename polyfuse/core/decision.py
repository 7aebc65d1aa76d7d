"""The decision rule, for members and combiners alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.opinions import REJECTED, Opinions

#: Why a sample was not named, by the number that `Winners.reasons` gives. The store keeps these.
REASONS = (None, "unsure", "unknown", "no-speech", "unreadable")


@dataclass(frozen=True)
class Winners:
    """Each sample's best class and its support. `best` is `REJECTED` where nobody saw it."""

    best: Ints
    top: Floats
    strict: bool = False
    #: Which samples failed the test for strangers, if it was made.
    unknown: Bools | None = None

    @classmethod
    def of(cls, support: Floats, opinions: Opinions, strict: bool = False) -> "Winners":
        """Pick by support; ties go by mean probability, then to the first class."""
        best, top = _highest(support)
        if np.count_nonzero(level := support == top[:, None]) > len(best):
            tied = np.flatnonzero(level.sum(axis=1) > 1)
            means = opinions.take(tied).mean_probabilities()
            best[tied] = np.where(level[tied], means, -1).argmax(axis=1)
        best[~opinions.seen.any(axis=0)] = REJECTED
        return cls(best, top, strict)

    @classmethod
    def of_member(cls, opinions: Opinions, member: int) -> "Winners":
        best, top = _highest(opinions.probabilities[member])
        return cls(np.where(top > 0, best, REJECTED), top)

    def reasons(self, threshold: float) -> Ints:
        """Return indices into `REASONS`. To be named, a winner needs some support, and enough."""
        top = np.asarray(self.top, dtype=np.float64)
        sure = (top > threshold if self.strict else top >= threshold) & (top > 0)
        reasons = (~sure).astype(np.int8)
        if self.unknown is not None:
            reasons[self.unknown] = 2
        reasons[self.best == REJECTED] = 3
        return reasons

    def accepted(self, threshold: float) -> Bools:
        accepted: Bools = self.reasons(threshold) == 0
        return accepted

    def labels(self, threshold: float) -> Ints:
        """Return each sample's class, or `REJECTED`."""
        return np.where(self.accepted(threshold), self.best, REJECTED)


def _highest(rows: Floats) -> tuple[Ints, Floats]:
    best = rows.argmax(axis=1)
    return best, rows[np.arange(len(rows)), best]


def with_rejections(opinions: Opinions, thresholds: Sequence[float]) -> Opinions:
    """Apply each member's own threshold to its labels."""
    labels = [Winners.of_member(opinions, j).labels(t) for j, t in enumerate(thresholds)]
    return replace(opinions, labels=np.stack(labels))


def ranking(support: Floats, tiebreak: Floats) -> Ints:
    """Order each sample's classes from best to worst, as `Winners.of` would pick them."""
    return np.lexsort((-tiebreak, -support))
