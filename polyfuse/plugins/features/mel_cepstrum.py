"""Mel-frequency cepstral coefficients."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np

from polyfuse.audio import Analysis
from polyfuse.core import Floats, UsageError, between
from polyfuse.plugins.features.framed import FramedFeature


@dataclass(kw_only=True)
class MelCepstrum(FramedFeature):
    """The cosine transform of log energies in mel-spaced bands: the 1997 paper's MEL-CEP.

    Args:
        bands: How many triangular filters span the spectrum.
    """

    bands: Annotated[int, between(2, 256)] = 40

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order >= self.bands:
            raise UsageError(f"order={self.order} needs more bands. Set bands above it.")
        if not self._filters().any(axis=0).all():
            raise UsageError(
                f"A window of {self.window:g} ms cannot resolve {self.bands} bands. "
                "Use fewer bands, or a longer window."
            )

    def coefficients(self, analysis: Analysis) -> Floats:
        energies = analysis.power @ self._filters()
        cepstrum: Floats = np.log(energies) @ _cosines(self.bands, self.order)
        return cepstrum

    def _filters(self) -> Floats:
        return _mel_filters(self.rate, self.framing.fft_size, self.bands)


@cache
def _mel_filters(rate: int, size: int, bands: int) -> Floats:
    """Bins x bands: triangles of height one, evenly spaced on HTK's mel scale."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), bands + 2))
    hertz = np.fft.rfftfreq(size, 1 / rate)
    triangles = [np.interp(hertz, edges[k : k + 3], [0, 1, 0]) for k in range(bands)]
    return np.column_stack(triangles).astype(np.float32)


@cache
def _cosines(bands: int, order: int) -> Floats:
    """Columns 1 to `order` of the orthonormal DCT-II."""
    angles = np.pi * np.outer(np.arange(bands) + 0.5, np.arange(1, order + 1)) / bands
    return np.asarray(np.sqrt(2 / bands) * np.cos(angles), dtype=np.float32)
