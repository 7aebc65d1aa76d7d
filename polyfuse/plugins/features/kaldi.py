"""Kaldi's log mel filterbank, with its default options and no dither."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polyfuse.core import Floats

_LOWEST_HZ = 20
_PREEMPHASIS = np.float32(0.97)


def log_mel_energies(samples: Floats, rate: int, bands: int, window: str) -> Floats:
    """Return frames x bands, for frames of 25 ms that start every 10 ms."""
    length = int(rate * 0.025)
    plain = sliding_window_view(samples, length)[:: int(rate * 0.01)]
    centred = plain - plain.mean(axis=1, keepdims=True)
    frames = np.zeros((len(plain), 1 << (length - 1).bit_length()), dtype=np.float32)
    frames[:, 1:length] = centred[:, 1:] - _PREEMPHASIS * centred[:, :-1]
    frames[:, 0] = (1 - _PREEMPHASIS) * centred[:, 0]
    frames[:, :length] *= _taper(window, length)
    energies = np.abs(np.fft.rfft(frames)) ** 2 @ _triangles(rate, frames.shape[1], bands)
    return np.asarray(np.log(np.maximum(energies, np.finfo(np.float32).eps)))


@cache
def _taper(window: str, length: int) -> Floats:
    taper = np.hanning(length) ** 0.85 if window == "povey" else np.hamming(length)
    return taper.astype(np.float32)


@cache
def _triangles(rate: int, size: int, bands: int) -> Floats:
    """Return bins x bands. Kaldi's slopes are straight on the mel scale, and not in hertz."""
    mels = np.log1p(np.fft.rfftfreq(size, 1 / rate) / 700)[:, None]
    edges, step = np.linspace(np.log1p(_LOWEST_HZ / 700), mels[-1, 0], bands + 2, retstep=True)
    return np.asarray((1 - np.abs(mels - edges[1:-1]) / step).clip(min=0), dtype=np.float32)
