"""Linear prediction by the autocorrelation method, and its cepstrum."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polyfuse.audio import Analysis
from polyfuse.core import Floats
from polyfuse.plugins.features.framed import FramedFeature, Order


@dataclass(kw_only=True)
class Lpc(FramedFeature):
    """The a[k] that best predict x[t] as the sum of a[k] x[t - k]: the 1997 paper's LPCC."""

    order: Order = 24

    def coefficients(self, analysis: Analysis) -> Floats:
        lags = _band_autocorrelation if analysis.band else _autocorrelation
        return analysis.shared(("lpc", self.order), lambda: _levinson(lags(analysis, self.order)))


@dataclass(kw_only=True)
class LpcCepstrum(Lpc):
    """The cepstrum of the predictor's all-pole spectrum: the 1997 paper's LPC-CEP."""

    def coefficients(self, analysis: Analysis) -> Floats:
        predictor = super().coefficients(analysis).T
        # The usual recursion is simplest on k * c[k].
        k = np.arange(1, self.order + 1)[:, None]
        weighted = predictor * k
        for n in range(1, self.order):
            weighted[n] += np.einsum("kf,kf->f", weighted[:n], predictor[n - 1 :: -1])
        return np.ascontiguousarray((weighted / k).T)


def _autocorrelation(analysis: Analysis, order: int) -> Floats:
    # In float64: the predictor of a band-limited frame magnifies rounding a millionfold.
    frames = analysis.frames
    length = frames.shape[1]
    padded = np.zeros((len(frames), length + order))
    padded[:, :length] = frames
    lags: Floats = np.vecdot(sliding_window_view(padded, length, axis=1), padded[:, None, :length])
    return lags


def _band_autocorrelation(analysis: Analysis, order: int) -> Floats:
    """Stretch the band over the whole spectrum, so that no pole is spent on what lies outside."""
    power = analysis.power_in_band
    angles = np.pi * (np.arange(power.shape[1]) + 0.5) / power.shape[1]
    lags: Floats = power @ np.cos(np.outer(angles, np.arange(order + 1)))
    return lags


def _levinson(lags: Floats) -> Floats:
    lags = np.ascontiguousarray(lags.T)  # Each step then works on long rows.
    predictor = np.zeros_like(lags[1:])
    # A trace of white noise keeps the error positive for pure tones and for silence.
    error = lags[0] * (1 + 1e-9) + 1e-300
    for n in range(len(predictor)):
        known = predictor[:n]
        unexplained = lags[n + 1] - np.einsum("kf,kf->f", known, lags[n:0:-1])
        reflection = np.divide(unexplained, error, out=predictor[n])
        known -= reflection * known[::-1]
        error -= reflection * unexplained
    return predictor.T
