"""What all features made of short frames have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from polyfuse.audio import Analysis, Framing, Waveform
from polyfuse.core import Extractor, Floats, Ints, TimedFrames, UsageError, between

Order: TypeAlias = Annotated[int, between(1, 128)]

# For each second of audio. The default recipe needs at most 51,200 and 6,000.
_MOST_SAMPLES = 1_000_000
_MOST_VALUES = 32_000


@dataclass(kw_only=True)
class FramedFeature(Extractor):
    """Coefficients of each voiced frame. The defaults are the 1997 paper's framing.

    Args:
        order: How many coefficients. The 0th is never one of them, so gain does not matter.
        window: Frame length in milliseconds.
        hop: Milliseconds from one frame to the next; by default frames do not overlap.
        rate: The sampling rate in Hz at which audio is analysed.
        preemphasis: The a of the filter 1 - a/z.
        loudness_range: Frames within this many dB of the loudest count as voiced.
        remove_mean: Subtract the clip's mean, and with it any fixed filter; or a share of it.
        deltas: Append each coefficient's slope over five frames.
    """

    order: Order = 20
    window: Annotated[float, between(5, 500)] = 64
    hop: Annotated[float, between(2, 500)] | None = None
    rate: Annotated[int, between(4000, 96_000)] = 16_000
    preemphasis: Annotated[float, between(0, 1)] = 0.97
    loudness_range: Annotated[float, between(1, 120)] = 25
    remove_mean: bool | Annotated[float, between(0, 1)] = False
    deltas: bool = False

    def __post_init__(self) -> None:
        if self.order > self.framing.window // 2:
            raise UsageError(
                f"A window of {self.window:g} ms is too short for order={self.order}. "
                "Lower the order, or lengthen the window."
            )
        per_second = self.rate / self.framing.hop
        if self.framing.fft_size * per_second > _MOST_SAMPLES:
            raise UsageError(
                f"Windows of {self.window:g} ms at {self.rate} Hz overlap too much to fit in "
                "memory. Lengthen the hop, shorten the window, or lower the rate."
            )
        if self.order * (1 + self.deltas) * per_second > _MOST_VALUES:
            raise UsageError(
                f"These settings make over {_MOST_VALUES:,} values a second, too many to keep in "
                "memory. Lengthen the hop, or lower the order."
            )

    @property
    def framing(self) -> Framing:
        window, hop = (
            round(ms * self.rate / 1000) for ms in (self.window, self.hop or self.window)
        )
        return Framing(self.rate, window, hop, self.preemphasis, self.loudness_range)

    @abstractmethod
    def coefficients(self, analysis: Analysis) -> Floats:
        """Return voiced frames x order."""

    def extract(self, source: Waveform) -> TimedFrames:
        analysis = source.analysis(self.framing)
        values = self.coefficients(analysis).astype(np.float32)
        if self.remove_mean and len(values):
            values -= self.remove_mean * values.mean(axis=0)
        if self.deltas:
            values = np.hstack([values, _slopes(values, analysis.positions)])
        return TimedFrames(values, analysis.times)


def _slopes(values: Floats, positions: Ints) -> Floats:
    """Fit a line to five frames. Each run of voiced frames repeats its ends, to bridge no pause."""
    index = np.arange(len(values))
    run = positions - index
    first, last = run.searchsorted(run), run.searchsorted(run, side="right") - 1
    near, far = (
        values[np.minimum(index + step, last)] - values[np.maximum(index - step, first)]
        for step in (1, 2)
    )
    slopes: Floats = (near + 2 * far) / 10
    return slopes
