"""Voting (Chen, Wang and Chi, 1997, Eq. 33-35)."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core import Combiner, Floats, Opinions


@dataclass(kw_only=True)
class Vote(Combiner):
    """Supports each class by its votes, of which it needs more than the threshold.

    Args:
        majority: Try only thresholds from half the members up, as the paper does. Without
            this, a plurality can be enough.
    """

    majority: bool = True

    strict = True
    complexity = 2

    def support(self, opinions: Opinions) -> Floats:
        votes: Floats = opinions.votes().sum(axis=0)
        return votes

    def thresholds(self, top: Floats, members: int) -> Floats:
        return np.arange(members // 2 if self.majority else 0, members)
