"""Cepstra of log energies in triangular bands."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Literal

import numpy as np

from polyfuse.audio import Analysis
from polyfuse.core import Floats, UsageError, between
from polyfuse.plugins.features.framed import FramedFeature


@dataclass(kw_only=True)
class FilterbankCepstrum(FramedFeature):
    """The cosine transform of log energies in overlapping bands.

    Args:
        bands: How many triangular filters there are.
        lowest: Where they start, in Hz.
        highest: Where they end, in Hz; by default at half the rate.
    """

    bands: Annotated[int, between(2, 256)] = 40
    lowest: Annotated[float, between(0, 48_000)] = 0
    highest: Annotated[float, between(1, 48_000)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order >= self.bands:
            raise UsageError(f"order={self.order} needs more bands. Set bands above it.")
        if not self.lowest < (self.highest or self.rate / 2) <= self.rate / 2:
            raise UsageError("Set lowest below highest, and highest to at most half the rate.")
        self._filters: dict[tuple[int, int] | None, Floats] = {None: self._triangles(self._span)}
        if not self._filters[None].any(axis=0).all():
            raise UsageError(
                f"A window of {self.window:g} ms cannot resolve {self.bands} bands. "
                "Use fewer bands, or a longer window."
            )

    @abstractmethod
    def warp(self, hertz: Floats) -> Floats:
        """Map frequencies to the scale on which the bands are evenly spaced."""

    @abstractmethod
    def unwarp(self, warped: Floats) -> Floats:
        """Undo `warp`."""

    def coefficients(self, analysis: Analysis) -> Floats:
        if (band := analysis.band) and band not in self._filters:
            self._filters[band] = self._triangles_within(band)
        energies = analysis.power @ self._filters[band]
        cepstrum: Floats = np.log(energies) @ _cosines(self.bands, self.order)
        return cepstrum

    @property
    def _span(self) -> tuple[float, float]:
        return self.lowest, self.highest or self.rate / 2

    def _triangles_within(self, band: tuple[int, int]) -> Floats:
        """Crowd all the filters into the band, but keep each wide enough to hold a bin."""
        low, high = max(self._span[0], band[0]), min(self._span[1], band[1])
        if low >= high:
            raise UsageError(
                f"Filters from {self._span[0]:g} to {self._span[1]:g} Hz miss the band of "
                f"{band[0]}-{band[1]} Hz. Leave that feature out."
            )
        return self._triangles((low, high), self.rate / self.framing.fft_size)

    def _triangles(self, span: tuple[float, float], least_slope_hz: float = 0) -> Floats:
        """Return bins x bands of triangles of height one."""
        low, high = self.warp(np.array(span))
        edges = self.unwarp(np.linspace(low, high, self.bands + 2))
        peaks = edges[1:-1]
        starts = np.minimum(edges[:-2], peaks - least_slope_hz)
        ends = np.maximum(edges[2:], peaks + least_slope_hz)
        corners = np.column_stack([starts, peaks, ends])
        return _sampled(corners.tobytes(), self.framing.fft_size, self.rate)


@dataclass(kw_only=True)
class MelCepstrum(FilterbankCepstrum):
    """Mel-frequency cepstral coefficients: the 1997 paper's MEL-CEP.

    Args:
        scale: HTK's mel scale, or Slaney's, which is linear up to 1 kHz.
    """

    scale: Literal["htk", "slaney"] = "htk"

    def warp(self, hertz: Floats) -> Floats:
        if self.scale == "htk":
            return np.asarray(np.log1p(hertz / 700))
        return np.where(hertz < 1000, hertz / 1000, 1 + np.log(hertz.clip(1) / 1000) / _SLANEY)

    def unwarp(self, warped: Floats) -> Floats:
        if self.scale == "htk":
            return np.asarray(700 * np.expm1(warped))
        return 1000 * np.where(warped < 1, warped, np.exp((warped - 1) * _SLANEY))


@dataclass(kw_only=True)
class LinearCepstrum(FilterbankCepstrum):
    """Cepstral coefficients of evenly spaced bands, which keep more of the high frequencies."""

    def warp(self, hertz: Floats) -> Floats:
        return hertz

    def unwarp(self, warped: Floats) -> Floats:
        return warped


# Slaney's scale has 15 steps up to 1 kHz, and 27 more up to 6.4 kHz.
_SLANEY = 15 * np.log(6.4) / 27


@lru_cache(maxsize=64)
def _sampled(corners: bytes, fft_size: int, rate: int) -> Floats:
    """Cached, since a loaded model builds its extractors anew for every call."""
    hertz = np.fft.rfftfreq(fft_size, 1 / rate)
    triangles = [np.interp(hertz, at, [0, 1, 0]) for at in np.frombuffer(corners).reshape(-1, 3)]
    return np.column_stack(triangles).astype(np.float32)


@cache
def _cosines(bands: int, order: int) -> Floats:
    """Columns 1 to `order` of the orthonormal DCT-II."""
    angles = np.pi * np.outer(np.arange(bands) + 0.5, np.arange(1, order + 1)) / bands
    return np.asarray(np.sqrt(2 / bands) * np.cos(angles), dtype=np.float32)
