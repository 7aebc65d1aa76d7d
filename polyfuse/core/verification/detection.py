"""The figures by which verification is judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polyfuse.core.arrays import Bools, Floats
from polyfuse.core.errors import UsageError
from polyfuse.core.uncertainty import Estimate, Groups


@dataclass(frozen=True)
class Costs:
    """The operating point of the detection cost function."""

    target_prior: float = 0.01
    miss_cost: float = 1
    false_accept_cost: float = 1

    def __post_init__(self) -> None:
        if not 0 < self.target_prior < 1:
            raise UsageError("--target-prior is a probability. Give a number between 0 and 1.")
        if not (0 < self.miss_cost < np.inf and 0 < self.false_accept_cost < np.inf):
            raise UsageError("--miss-cost and --false-accept-cost must be positive numbers.")

    @property
    def odds(self) -> float:
        """How much more the miss rate weighs than the false accept rate."""
        prior = self.target_prior
        return prior * self.miss_cost / ((1 - prior) * self.false_accept_cost)

    def of(self, misses: Floats, false_accepts: Floats) -> Floats:
        """Return the cost, on the scale where the better of always yes and always no is one."""
        cost: Floats = (self.odds * misses + false_accepts) / min(self.odds, 1)
        return cost


@dataclass(frozen=True)
class Detection:
    """`eer` is a percentage. `dcf` and `cllr` are None unless the scores are calibrated."""

    eer: float
    min_dcf: float
    dcf: float | None
    cllr: float | None
    #: The corners of the ROC's convex hull, as [false accept rate, miss rate].
    curve: list[list[float]]
    #: With scores above `cut` accepted, the EER is the mean of the two error rates in which
    #: misses have this `weight`.
    cut: float
    weight: float

    def figures(self) -> dict[str, Any]:
        """Return what the store keeps."""
        return {name: value for name, value in vars(self).items() if name not in ("cut", "weight")}

    def tally(self, scores: Floats, is_target: Bools) -> Floats:
        """Count the misses, targets, false accepts and other trials by row. NaN is no trial."""
        targets, others = (np.isfinite(scores) & kind for kind in (is_target, ~is_target))
        kinds = targets & (scores <= self.cut), targets, others & (scores > self.cut), others
        return np.stack([kind.sum(axis=1, dtype=np.int32) for kind in kinds])

    def estimate(self, tally: Floats, groups: Groups) -> Estimate:
        """Return the EER, and how it varies over groups of the tallied rows."""
        misses, accepts = groups.share(*tally[:2]), groups.share(*tally[2:])
        left_out = self.weight * misses.left_out + (1 - self.weight) * accepts.left_out
        # It cannot be steadier than the plain mean of the two rates over independent trials.
        samples = 4 / (1 / misses.samples + 1 / accepts.samples)
        return Estimate(np.array(self.eer / 100), left_out, samples)


def detect(scores: Floats, is_target: Bools, costs: Costs, calibrated: bool = True) -> Detection:
    """Measure trials, of which some are targets and some are not."""
    misses, false_accepts, cuts = _convex_hull(scores, is_target)
    edge = max(int(np.searchsorted(misses - false_accepts, 0)), 1)  # Where the two rates cross.
    rise, fall = misses[edge] - misses[edge - 1], false_accepts[edge - 1] - false_accepts[edge]
    targets, others = scores[is_target], scores[~is_target]
    threshold = -np.log(costs.odds)
    actual = costs.of(np.mean(targets < threshold), np.mean(others >= threshold))
    return Detection(
        eer=100 * float(np.interp(0, misses - false_accepts, misses)),
        min_dcf=float(costs.of(misses, false_accepts).min()),
        dcf=float(actual) if calibrated else None,
        cllr=cllr(targets, others) if calibrated else None,
        curve=np.column_stack([false_accepts, misses]).round(8).tolist(),
        cut=float(cuts[edge]),
        weight=float(fall / (rise + fall)),
    )


def cllr(targets: Floats, others: Floats) -> float:
    """Return the cost of log-likelihood ratios in bits: 0 is perfect, and 1 is saying nothing."""
    nats = np.logaddexp(0, -targets).mean() + np.logaddexp(0, others).mean()
    return float(nats / np.log(4))


def _convex_hull(scores: Floats, is_target: Bools) -> tuple[Floats, Floats, Floats]:
    """Return each corner's miss rate, false accept rate and highest refused score."""
    from scipy.optimize import isotonic_regression  # Slow to import, and scoring never needs it.

    values, trials = np.unique(scores, return_counts=True)  # Tied scores cannot be split.
    below = np.append(0, trials.cumsum())
    targets = np.append(0, np.sort(scores[is_target]).searchsorted(values, side="right"))
    corners = isotonic_regression(np.diff(targets) / trials, weights=trials).blocks
    others = below - targets
    cuts = np.append(-np.inf, values)[corners]
    return targets[corners] / targets[-1], 1 - others[corners] / others[-1], cuts
