"""Chooses the threshold below which an answer is `unsure`."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.decision import Winners
from polyfuse.core.errors import UsageError
from polyfuse.core.metrics import Rates, rates


def candidate_thresholds(top: Floats) -> Floats:
    """Return ten thresholds: zero, then even steps from the lowest top support to the median.

    One grid over (0, 1) cannot serve all: top probabilities sit near 0.06 for some
    classifiers and near 0.98 for others.
    """
    supported = top[top > 0].astype(np.float64)
    if not len(supported):
        return np.zeros(1)
    steps = np.linspace(supported.min(), np.median(supported), 10)[1:]
    return np.unique(np.append(steps, 0))


@dataclass(frozen=True)
class Goal:
    """What the threshold is for: the least cost, unless a reliability or a limit is given."""

    #: The cost of a rejection, where a wrong name costs one.
    rejection_cost: float = 0.5
    reliability: float | None = None
    max_reject: float | None = None

    @classmethod
    def of(cls, cost: float, reliability: float | None, max_reject: float | None) -> "Goal":
        """Take any kind of number, numpy's included."""
        stated = (None if value is None else float(value) for value in (reliability, max_reject))
        return cls(cost, *stated)

    def __post_init__(self) -> None:
        if self.reliability is not None and self.max_reject is not None:
            raise UsageError("--reliability and --max-reject both set the threshold. Give one.")
        for name, value in (("reliability", self.reliability), ("max-reject", self.max_reject)):
            if value is not None and not 0 <= value <= 100:
                raise UsageError(f"--{name} is a percentage. Give a number from 0 to 100.")

    def choose(self, winners: Winners, truth: Ints, candidates: Floats) -> float:
        """Return the threshold that meets the goal, or comes closest."""
        if self.reliability is not None or self.max_reject is not None:
            fine = _fine_thresholds(winners.top)
            candidates = np.union1d(candidates, fine[fine >= candidates.min()])
        tried = [rates(winners, truth, threshold) for threshold in candidates]
        return min(tried, key=lambda found: self._rank(found, len(truth))).threshold

    def is_met(self, found: Rates, samples: int) -> bool:
        """Say whether rates satisfy the stated reliability or limit, if there is one."""
        return self._shortfall(found, samples) == 0

    def _shortfall(self, found: Rates, samples: int) -> float:
        if self.reliability is not None:
            return max(self.reliability - _least_reliability(found, samples), 0)
        return 0 if self.max_reject is None else max(found.rejection - self.max_reject, 0)

    def _rank(self, found: Rates, samples: int) -> tuple[float, float]:
        if self.reliability is not None:
            return self._shortfall(found, samples), found.rejection
        if self.max_reject is not None:
            return self._shortfall(found, samples), found.substitution
        return 0, round(found.substitution + self.rejection_cost * found.rejection, 9)


def _least_reliability(found: Rates, samples: int) -> float:
    """Return Wilson's lower 95% bound, since the reliability must hold on new samples too."""
    named = samples * (1 - found.rejection / 100)
    if found.reliability is None:
        return 0
    share = found.reliability / 100
    pull = 1.645**2 / named
    spread = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return float(100 * (share + pull / 2 - spread) / (1 + pull))


def _fine_thresholds(top: Floats) -> Floats:
    steps = np.quantile(top.astype(np.float64), np.linspace(0, 1, 1001), method="lower")
    return np.unique(np.append(steps.clip(min=0), 0))
