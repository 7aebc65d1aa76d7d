"""A fitted verifier: log-likelihood ratios, and thresholds for any false accept rate."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import UsageError
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.normalisation import Normaliser

#: Default false accept rates in percent: for one claim, and for a stranger against everyone.
CLAIM_RATE = 1.0
STRANGER_RATE = 5.0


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

    def llrs(self, scores: Floats, enrolled: int | None = None) -> Floats:
        """Return samples x classes, from raw scores that are NaN where unseen."""
        return self.calibration.llrs(self.normaliser.apply(scores, enrolled))

    def claim_threshold(self, percent: float) -> float:
        """Return the LLR that so many percent of false claims exceed."""
        scores, share = self.impostors.trials, percent / 100
        observed = float(np.quantile(scores, 1 - share))
        beyond_data = share * len(scores) < 1
        return self._margin() + (max(observed, _normal(scores, share)) if beyond_data else observed)

    def stranger_threshold(self, percent: float, classes: int) -> float:
        """Return the LLR that so many percent of strangers exceed for one of so many classes."""
        scores = self.impostors.tops
        share = 1 - (1 - percent / 100) ** (self.impostors.rivals / classes)
        observed, fitted = float(np.quantile(scores, 1 - share)), _normal(scores, share)
        # The observed tail hangs on the one or two most alike voices; the fit steadies it.
        beyond_data = share * len(scores) < 1
        return self._margin() + (max(observed, fitted) if beyond_data else (observed + fitted) / 2)

    def _margin(self) -> float:
        """Allow for voices more alike than any among the few that were tried."""
        return float(MARGIN * self.impostors.trials.std() / max(self.impostors.voices - 1, 1))


MARGIN = 2.0


def valid_rate(percent: float | None) -> float | None:
    """Check a --false-accept option."""
    if percent is not None and not 0.0001 <= percent <= 99:
        raise UsageError("--false-accept is a percentage. Give a number from 0.0001 to 99.")
    return None if percent is None else float(percent)


def _normal(scores: Floats, share: float) -> float:
    return float(scores.mean() + scores.std() * NormalDist().inv_cdf(1 - min(share, 1 - 1e-9)))
