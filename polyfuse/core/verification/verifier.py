"""A fitted verifier: log-likelihood ratios, and thresholds for any false accept rate."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import UsageError
from polyfuse.core.scoring import Scoring
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.normalisation import Normaliser

#: Default false accept rates in percent: for one claim, and for a stranger against everyone.
CLAIM_RATE = 1.0
STRANGER_RATE = 5.0

# Scores normalised at once, since that takes several times their size in memory.
_BLOCK = 2**17

# Measured on tuning data, with 2 to 30 enrolled speakers against background speakers.
_MARGIN = 1.5
_VERY_FEW = 2


@dataclass(frozen=True)
class Impostors:
    """The held-out log-likelihood ratios of speakers who were not in the model."""

    #: Quantiles over all their trials, and over each sample's highest.
    trials: Floats
    tops: Floats
    #: How many classes each sample was tried against, and how many voices took part.
    rivals: float
    voices: int


@dataclass(frozen=True)
class Verifier:
    normaliser: Normaliser
    calibration: Calibration
    impostors: Impostors
    #: The lowest threshold allowed when there were only two voices to learn from.
    floor: float

    def llrs(self, scores: Floats, enrolled: int | None = None) -> Floats:
        """Return samples x classes, from raw scores that are NaN where unseen."""
        blocks = np.array_split(scores, scores.size // _BLOCK + 1, axis=1)
        normalised = (self.normaliser.apply(block, enrolled) for block in blocks)
        return np.concatenate([self.calibration.llrs(block) for block in normalised])

    def llrs_of(self, scoring: Scoring, cohort: int | None = None) -> Floats:
        """Return samples x classes; NaN for a sample that no member saw."""
        return scoring.by_unit(lambda scores: self.llrs(scores, cohort))

    def claim_threshold(self, percent: float) -> float:
        """Return the LLR that so many percent of false claims exceed."""
        observed, _ = _upper_tail(self.impostors.trials, percent / 100)
        return self._cautious(observed)

    def stranger_threshold(self, percent: float, classes: int) -> float:
        """Return the LLR that so many percent of strangers exceed for one of so many classes."""
        share = 1 - (1 - percent / 100) ** (self.impostors.rivals / classes)
        # The observed tail hangs on the one or two most alike voices; the fitted one steadies it.
        return self._cautious(sum(_upper_tail(self.impostors.tops, share)) / 2)

    def _cautious(self, threshold: float) -> float:
        """Allow for voices more alike than any among the few that were tried."""
        voices = self.impostors.voices
        spread = float(self.impostors.trials.std())
        threshold += _MARGIN * spread / max(voices - 1, 1)
        # So few say next to nothing about the tail: ask also for a score nearer a true speaker's.
        return max(threshold, self.floor) if voices <= _VERY_FEW else threshold


def valid_rate(percent: float | None) -> float | None:
    """Check a --false-accept option."""
    if percent is not None and not 0.0001 <= percent <= 99:
        raise UsageError("--false-accept is a percentage. Give a number from 0.0001 to 99.")
    return None if percent is None else float(percent)


def _upper_tail(scores: Floats, share: float) -> tuple[float, float]:
    """Return the score that a share exceeds: as observed, and by a normal distribution."""
    observed = float(np.quantile(scores, 1 - share))
    deviations = -NormalDist().inv_cdf(min(share, 1 - 1e-9))
    fitted = float(scores.mean() + scores.std() * deviations)
    beyond_data = share * len(scores) < 1
    return (max(observed, fitted),) * 2 if beyond_data else (observed, fitted)
