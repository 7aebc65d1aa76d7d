"""The decision rule, for members and combiners alike."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.opinions import REJECTED


@dataclass(frozen=True)
class Winners:
    """Each sample's best class and its support. `best` is `REJECTED` where nobody saw it."""

    best: Ints
    top: Floats
    strict: bool = False

    @classmethod
    def of(cls, support: Floats, tiebreak: Floats, strict: bool = False) -> "Winners":
        """Pick by support; ties go by `tiebreak` (probabilities), then to the first class."""
        top = support.max(axis=1)
        best = np.where(support == top[:, None], tiebreak, -1).argmax(axis=1)
        return cls(np.where(tiebreak.any(axis=1), best, REJECTED), top, strict)

    def accepted(self, threshold: float) -> Bools:
        """Return which winners have some support, and enough."""
        top = self.top.astype(np.float64)
        enough = top > threshold if self.strict else top >= threshold
        accepted: Bools = enough & (top > 0) & (self.best != REJECTED)
        return accepted

    def labels(self, threshold: float) -> Ints:
        """Return each sample's class, or `REJECTED`."""
        return np.where(self.accepted(threshold), self.best, REJECTED)


def ranking(support: Floats, tiebreak: Floats) -> Ints:
    """Order each sample's classes from best to worst, as `Winners.of` would pick them."""
    return np.lexsort((-tiebreak, -support))
