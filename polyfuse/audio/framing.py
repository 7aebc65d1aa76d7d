"""Pre-emphasis, Hamming frames, the choice of voiced frames, and their spectra."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from polyfuse.audio.bands import Band
from polyfuse.audio.speech import cut_frames, levelled, voiced_frames
from polyfuse.core.arrays import Floats
from polyfuse.core.errors import UsageError


@dataclass(frozen=True)
class Framing:
    """How to cut audio up. `window` and `hop` are in samples, and `loudness_range` in dB."""

    rate: int
    window: int
    hop: int
    preemphasis: float
    loudness_range: float

    @property
    def fft_size(self) -> int:
        """The power of two that holds a window."""
        return 1 << (self.window - 1).bit_length()


class Analysis:
    """The voiced frames of some audio.

    Attributes:
        frames: Voiced frames x window, pre-emphasised and Hamming-weighted.
        positions: Each voiced frame's number among all the frames.
        band: The only frequencies that the audio has, if it was cut down to some.
    """

    def __init__(self, samples: Floats, framing: Framing, band: Band | None = None) -> None:
        self.framing = framing
        self.band = band
        samples = levelled(samples)
        plain = cut_frames(samples, framing.window, framing.hop)
        self.positions = voiced_frames(plain, framing.hop / framing.rate, framing.loudness_range)
        emphasised = samples.copy()
        emphasised[1:] -= np.float32(framing.preemphasis) * samples[:-1]
        self.frames = cut_frames(emphasised, framing.window, framing.hop)[self.positions]
        self.frames *= _hamming(framing.window)
        self._shared: dict[Hashable, Floats] = {}

    @property
    def times(self) -> Floats:
        """The centre of each voiced frame, in seconds."""
        framing = self.framing
        times: Floats = (self.positions * framing.hop + framing.window / 2) / framing.rate
        return times

    @cached_property
    def power(self) -> Floats:
        """Voiced frames x (fft_size / 2 + 1) power spectra, all positive."""
        padded = np.zeros((len(self.frames), self.framing.fft_size), dtype=np.float32)
        padded[:, : self.framing.window] = self.frames
        power = np.abs(np.fft.rfft(padded))
        power *= power
        # A floor 100 dB under the frame's mean keeps logarithms finite at any gain.
        power += 1e-10 * power.mean(axis=1, keepdims=True) + 1e-30
        return power

    @property
    def power_in_band(self) -> Floats:
        """The bins of `power` that lie in the band."""
        if self.band is None:
            return self.power
        low, high = self.band
        hertz = np.fft.rfftfreq(self.framing.fft_size, 1 / self.framing.rate)
        inside = np.flatnonzero((low <= hertz) & (hertz <= high))
        if len(inside) < 2:
            raise UsageError(f"Audio analysed at {self.framing.rate} Hz has no {low}-{high} Hz.")
        return self.power[:, inside[0] : inside[-1] + 1]

    def shared(self, key: Hashable, compute: Callable[[], Floats]) -> Floats:
        """Compute a value once for all the features that ask for it by this key."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]


@cache
def _hamming(length: int) -> Floats:
    return np.hamming(length).astype(np.float32)
