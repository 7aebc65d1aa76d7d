"""Tells speech from other sound, and voiced frames from pauses."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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


def holds_speech(samples: Floats, rate: int) -> bool:
    """Say whether the louder frames vary as speech does."""
    return spectral_variation(samples, rate) >= _LEAST_VARIATION_DB


def spectral_variation(samples: Floats, rate: int) -> float:
    """Return how many dB the louder frames' level spans, in the two liveliest bands."""
    window = max(round(_WINDOW_SECONDS * rate), 1)
    frames = cut_frames(levelled(samples), window, window)
    frames = frames - frames.mean(axis=1, keepdims=True)
    loud = frames[voiced_frames(frames, _WINDOW_SECONDS, range_db=25)]
    edges = np.array(_BAND_EDGES_HZ) * window // rate
    if len(loud) < _LEAST_FRAMES or edges[-1] > window // 2:
        return 0.0
    power = np.abs(np.fft.rfft(loud * np.hanning(window).astype(np.float32))) ** 2
    bands = np.add.reduceat(power[:, : edges[-1]], edges[:-1], axis=1)
    # The floor hides the flicker of leakage in bands that a tone leaves empty.
    levels = 10 * np.log10(bands + 1e-4 * np.median(power.sum(axis=1)) + 1e-30)
    levels.sort(axis=0)
    # The very highest and lowest frames are left out: they may be clicks or a sound's edges.
    spans = levels[-1 - min(len(levels) // 5, 3)] - levels[len(levels) // 5]
    return float(np.sort(spans)[-2:].mean())
