"""Pitch from the autocorrelation of each frame."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from polyfuse.audio import Framing, Waveform
from polyfuse.core import Extractor, Floats, TimedFrames, UsageError, between

_RATE = 8000
_FRAMING = Framing(_RATE, window=400, hop=80, preemphasis=0, loudness_range=25)
# Every multiple of a period correlates as well as the period, so longer lags pay this an octave.
_OCTAVE_COST = 0.1


@dataclass(kw_only=True)
class Pitch(Extractor):
    """Two values for each periodic frame: the log2 of its pitch in Hz, and its periodicity.

    Args:
        lowest: The lowest pitch to look for, in Hz.
        highest: The highest pitch to look for, in Hz.
        periodicity: Frames that correlate less with themselves a period later are left out.
    """

    lowest: Annotated[float, between(50, 1000)] = 60
    highest: Annotated[float, between(50, 1000)] = 400
    periodicity: Annotated[float, between(0, 1)] = 0.5

    def __post_init__(self) -> None:
        if self.lowest >= self.highest:
            raise UsageError("pitch needs `lowest` to be below `highest`.")

    def extract(self, source: Waveform) -> TimedFrames:
        analysis = source.analysis(_FRAMING)
        lags = np.arange(int(_RATE / self.highest) - 1, int(_RATE / self.lowest) + 2)
        # The window's own correlation fades with the lag, and is divided out.
        taper = _correlation(np.hamming(_FRAMING.window)[None])
        curves = _correlation(analysis.frames)[:, lags] / taper[:, lags]
        before, middle, after = curves[:, :-2], curves[:, 1:-1], curves[:, 2:]
        heights = np.where((middle > before) & (middle >= after), middle, -1)
        best = np.arange(len(curves)), (heights - _OCTAVE_COST * np.log2(lags[1:-1])).argmax(axis=1)
        periods = lags[1:-1][best[1]] + _vertex(before[best], middle[best], after[best])
        values = np.column_stack([np.log2(_RATE / periods), heights[best]])
        periodic = heights[best] >= self.periodicity
        return TimedFrames(values[periodic], analysis.times[periodic])


def _correlation(frames: Floats) -> Floats:
    """Return frames x lags, as shares of each frame's energy."""
    sums = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * _FRAMING.fft_size)) ** 2)
    return sums / sums[:, :1].clip(1e-20)


def _vertex(before: Floats, peak: Floats, after: Floats) -> Floats:
    """Return where a parabola through three neighbours tops out, from the middle one."""
    return ((after - before) / (2 * (2 * peak - before - after)).clip(1e-9)).clip(-0.5, 0.5)
