"""The real cepstrum."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from polyfuse.audio import Analysis
from polyfuse.core import Floats
from polyfuse.plugins.features.framed import FramedFeature


@dataclass(kw_only=True)
class Cepstrum(FramedFeature):
    """The inverse transform of the log magnitude spectrum: the 1997 paper's CEPS."""

    def coefficients(self, analysis: Analysis) -> Floats:
        power = analysis.power_in_band
        cepstrum: Floats = np.log(power) @ _basis(2 * (power.shape[1] - 1), self.order)
        return cepstrum


@cache
def _basis(size: int, order: int) -> Floats:
    """The rows of an inverse real FFT that are wanted, halved to go from power to magnitude."""
    bins = np.arange(size // 2 + 1)[:, None]
    basis = np.cos(2 * np.pi * bins * np.arange(1, order + 1) / size) / size
    basis[[0, -1]] /= 2
    return np.asarray(basis, dtype=np.float32)
