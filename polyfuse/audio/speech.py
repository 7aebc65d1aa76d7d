"""Tells speech from other sound, and voiced frames from pauses."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polyfuse.audio.bands import Band
from polyfuse.audio.bandwidth import PROBES, measured_band
from polyfuse.core.arrays import Floats, Ints

# Frames this far above any level that lasts this long are clicks. Taken for the loudest speech,
# they would push the real speech out of range.
_SUSTAINED_SECONDS = 0.25
_HEADROOM_DB = 15

# Speech changes its spectrum all the time. Steady sounds vary by 2 to 4 dB in these bands.
_BAND_EDGES_HZ = (100, 500, 1000, 1600, 2400, 3400)
_LEAST_VARIATION_DB = 5.0
_WINDOW_SECONDS = 0.064
_LEAST_FRAMES = 4
_RANGE_DB = 30
_CONTEXT_SECONDS = 2


def levelled(samples: Floats) -> Floats:
    """Scale to a peak of one and remove any constant offset, so that no square overflows."""
    if not samples.any():
        return samples
    scaled = samples / np.abs(samples).max()
    centred: Floats = scaled - scaled.mean()
    return centred


def cut_frames(samples: Floats, window: int, hop: int) -> Floats:
    """Return a view of frames x window, dropping the remainder."""
    if len(samples) < window:
        return np.zeros((0, window), dtype=samples.dtype)
    return sliding_window_view(samples, window)[::hop]


def voiced_frames(frames: Floats, hop_seconds: float, range_db: float) -> Ints:
    """Return the numbers of the frames within `range_db` of the loudest."""
    energy = np.vecdot(frames, frames)
    if not energy.any():
        return np.zeros(0, dtype=np.int64)
    rank = min(int(np.ceil(_SUSTAINED_SECONDS / hop_seconds)), len(energy))
    sustained = np.partition(energy, -rank)[-rank]
    energy[energy > sustained * 10 ** (_HEADROOM_DB / 10)] = 0
    return np.flatnonzero(energy > energy.max() * 10 ** (-range_db / 10))


class Speech(NamedTuple):
    """How many seconds are loud, and the times at which they begin and end."""

    seconds: float
    first: float
    last: float


class Activity:
    """Where some audio is loud, and whether what is loud there varies as speech does."""

    def __init__(self, samples: Floats, rate: int) -> None:
        window = max(round(_WINDOW_SECONDS * rate), 1)
        frames = cut_frames(levelled(samples), window, window)
        frames = frames - frames.mean(axis=1, keepdims=True)
        loud = voiced_frames(frames, _WINDOW_SECONDS, _RANGE_DB)
        #: The centre of each loud frame, in seconds.
        self.times = (loud + 0.5) * window / rate
        spectra = np.fft.rfft(frames[loud] * np.hanning(window).astype(np.float32))
        power = np.abs(spectra) ** 2
        hertz = np.fft.rfftfreq(window, 1 / rate)[:, None]
        bands = np.digitize(hertz, _BAND_EDGES_HZ) == np.arange(len(_BAND_EDGES_HZ) + 1)
        self._power = power @ bands.astype(np.float32)
        low, high = np.transpose(PROBES)
        self._probes = power @ (((low <= hertz) & (hertz < high)) / (high - low)).astype(np.float32)
        self._rate = rate

    def band(self, start: float, end: float) -> Band:
        """Return the frequencies that the speech between two times has."""
        # A word or two may well have no bright sound, so their neighbours have a say.
        around = slice(*self.times.searchsorted([start - _CONTEXT_SECONDS, end + _CONTEXT_SECONDS]))
        return measured_band(self._probes[around], self._rate)

    def speech(self, start: float = 0, end: float = np.inf) -> "Speech | None":
        """Describe the loud sound between two times, if it is speech."""
        inside = slice(*self.times.searchsorted([start, end]))
        power = self._power[inside]
        times = self.times[inside]
        half = _WINDOW_SECONDS / 2
        if len(power) < _LEAST_FRAMES or _variation(power) < _LEAST_VARIATION_DB:
            return None
        return Speech(len(power) * _WINDOW_SECONDS, times[0] - half, times[-1] + half)


def _variation(power: Floats) -> float:
    """Return how many dB the frames' level spans, in the two liveliest bands."""
    # The floor hides the flicker of leakage in bands that a tone leaves empty.
    floor = 1e-4 * np.sort(power.sum(axis=1))[len(power) // 2] + 1e-30
    levels = np.sort(10 * np.log10(power[:, 1:-1] + floor), axis=0)
    # The very highest and lowest frames are left out: they may be clicks or a sound's edges.
    spans = levels[-1 - min(len(levels) // 5, 3)] - levels[len(levels) // 5]
    return float(np.sort(spans)[-2:].mean())
