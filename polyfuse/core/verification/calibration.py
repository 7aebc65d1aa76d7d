"""Linear fusion of several systems' scores into one log-likelihood ratio."""

from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Bools, Floats
from polyfuse.core.logistic import fit_log_odds, weight_penalty


@dataclass(frozen=True)
class Calibration:
    """LLR = sum of weights x (score - centre) + bias. A missing score adds nothing."""

    centres: Floats
    weights: Floats
    bias: float

    @classmethod
    def fit(
        cls, scores: Floats, is_target: Bools, prior: float = 0.5, spread: float = 0
    ) -> "Calibration":
        """Learn from systems x trials. `spread` pulls the standardised weights together."""
        present = np.isfinite(scores)
        means = [_mean(scores, present & kind) for kind in (is_target, ~is_target)]
        centres = (means[0] + means[1]) / 2
        centred = np.where(present, scores - centres[:, None], 0)
        scales = np.sqrt(sum(_mean(centred**2, present & k) for k in (is_target, ~is_target)) / 2)
        scales[scales == 0] = 1
        # With few trials the two kinds may not overlap, and the weights would grow without end.
        size = 0.1 * min(prior, 1 - prior) / min(is_target.sum(), (~is_target).sum())
        penalty = weight_penalty(len(scores), size, spread)
        weights, bias = fit_log_odds(centred / scales[:, None], is_target, penalty, prior)
        return cls(centres, weights / scales, bias)

    def llrs(self, scores: Floats) -> Floats:
        """Fuse along the first axis. Where every score is missing, so is the result."""
        centred = np.moveaxis(scores, 0, -1) - self.centres
        present = np.isfinite(centred)
        fused = np.where(present, centred, 0) @ self.weights + self.bias
        return np.where(present.any(axis=-1), fused, np.nan)


def _mean(values: Floats, chosen: Bools) -> Floats:
    means: Floats = np.where(chosen, values, 0).sum(axis=1) / chosen.sum(axis=1).clip(1)
    return means
