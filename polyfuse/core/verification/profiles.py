"""What each system's scores looked like, to tell when new scores are plainly not its own.

Nothing is assumed of the share of targets among new trials, and a system's scores may drift.
"""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Bools, Floats

QUANTILES = 101

_LEVELS = np.linspace(0, 1, QUANTILES)
_QUARTER = QUANTILES // 4
_TARGET_SHARES = np.linspace(0, 1, 41)[:, None]
_MOST_STRAYS = 0.1
# So many scores are hardly ever closer together than the densest quarter of their kind.
_ENOUGH_FOR_SPREAD = 30


@dataclass(frozen=True)
class Profiles:
    #: Systems x (non-targets, targets) x quantiles.
    quantiles: Floats
    #: How many trials there were of the rarer kind.
    trials: int

    @classmethod
    def fit(cls, scores: Floats, is_target: Bools) -> "Profiles":
        kinds = scores[:, ~is_target], scores[:, is_target]
        quantiles = np.stack([_quantiles(kind) for kind in kinds], axis=1)
        return cls(quantiles, min(kind.shape[1] for kind in kinds))

    def span(self, system: int) -> tuple[float, float]:
        return float(self.quantiles[system].min()), float(self.quantiles[system].max())

    def is_off_scale(self, system: int, scores: Floats) -> bool:
        """Say whether many scores are a whole span outside the system's, or all are bunched."""
        low, high = self.span(system)
        reach = (high - low) * (1 + _chance_gap(self.trials))
        strays = np.mean((scores < low - reach) | (scores > high + reach))
        kinds = self.quantiles[system]
        densest = (kinds[:, _QUARTER:] - kinds[:, :-_QUARTER]).min()
        is_bunched = len(scores) >= _ENOUGH_FOR_SPREAD and np.ptp(scores) < densest
        return bool(strays > _MOST_STRAYS or is_bunched)

    def better_order(self, scores: Floats) -> list[int] | None:
        """Return each system's row of `scores`, if the rows that this moves fit clearly better.

        Drift can make one system look like another, but hardly each of two like the other.
        """
        from scipy.optimize import linear_sum_assignment  # Slow to import.

        rows = _quantiles(scores)
        # Rows x systems x shares. Every file has the same trials, and so the same share of targets.
        gaps = np.array([[_gaps(row, kinds) for kinds in self.quantiles] for row in rows])
        orders = (linear_sum_assignment(each.T)[1] for each in np.moveaxis(gaps, 2, 0))
        systems = np.arange(len(rows))
        order = min(orders, key=lambda order: gaps[order, systems].sum(axis=0).min())
        if not len(moved := systems[order != systems]):
            return None
        given, best = (gaps[each, moved].max(axis=0).min() for each in (moved, order[moved]))
        is_clear = given - best > _chance_gap(min(self.trials, scores.shape[1]))
        return order.tolist() if is_clear else None

    def are_alike(self, one: int, other: int) -> bool:
        return bool(np.array_equal(self.quantiles[one], self.quantiles[other]))


def _quantiles(scores: Floats) -> Floats:
    return np.quantile(scores, _LEVELS, axis=1).T


def _gaps(new: Floats, kinds: Floats) -> Floats:
    """Return the Kolmogorov distance from new quantiles to each mix of the two kinds."""
    points = np.append(new, kinds)
    seen, others, targets = (q.searchsorted(points, "right") / QUANTILES for q in (new, *kinds))
    mixes = others + _TARGET_SHARES * (targets - others)
    return np.asarray(np.abs(mixes - seen).max(axis=1))


def _chance_gap(trials: int) -> float:
    """Return a Kolmogorov distance that chance seldom exceeds, nor the quantiles' coarseness."""
    return float(1.5 / np.sqrt(trials) + 2 / QUANTILES)
