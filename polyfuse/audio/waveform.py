"""Mono audio in memory, which remembers the analyses made of it."""

import math
from collections.abc import Iterable, Iterator

import av
import numpy as np

from polyfuse.audio.bands import Band
from polyfuse.audio.bandwidth import USABLE, band_passed
from polyfuse.audio.framing import Analysis, Framing
from polyfuse.audio.limits import LOUDEST
from polyfuse.core.arrays import Floats

#: Sound is decoded in blocks of this many samples.
BLOCK = 65536


class Waveform:
    """Float32 samples at a rate in Hz. Every extractor of a run is handed the same object.

    If the model listens to one band only, `band` has its edges in Hz, and the rest is removed.
    """

    def __init__(self, samples: Floats, rate: int, band: Band | None = None) -> None:
        self.samples = np.ascontiguousarray(samples, dtype=np.float32)
        self.rate = rate
        self.band = band
        self._resampled: dict[int, Waveform] = {}
        self._analyses: dict[Framing, Analysis] = {}

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at_rate(self, rate: int) -> "Waveform":
        """Return the same sound at another sampling rate."""
        if rate == self.rate:
            return self
        if rate not in self._resampled:
            self._resampled[rate] = Waveform(self._resample(rate), rate, self.band)
        return self._resampled[rate]

    def within(self, band: Band) -> "Waveform":
        """Return one band of the sound, at a rate that does not tell what it was recorded at."""
        rate = math.ceil(band[1] / USABLE / 4000) * 4000
        return Waveform(band_passed(self.at_rate(rate).samples, rate, band), rate, band)

    def part(self, start: int, end: int) -> "Waveform":
        """Return some of the samples. Parts share the work of resampling."""
        return _Part(self, start, end)

    def analysis(self, framing: Framing) -> Analysis:
        """Return the voiced frames, which all features with this framing share."""
        if framing not in self._analyses:
            samples = self.at_rate(framing.rate).samples
            self._analyses[framing] = Analysis(samples, framing, self.band)
        return self._analyses[framing]

    def _resample(self, rate: int) -> Floats:
        if not len(self.samples):
            return self.samples
        safe = self.samples.clip(-LOUDEST, LOUDEST)
        frame = av.AudioFrame.from_ndarray(safe[None], format="fltp", layout="mono")
        frame.sample_rate = self.rate
        return np.concatenate([self.samples[:0], *(block[0] for block in as_floats([frame], rate))])


class _Part(Waveform):
    def __init__(self, whole: Waveform, start: int, end: int) -> None:
        super().__init__(whole.samples[start:end], whole.rate, whole.band)
        self._whole = whole
        self._bounds = (start, end)

    def _resample(self, rate: int) -> Floats:
        start, end = (round(at * rate / self.rate) for at in self._bounds)
        return self._whole.at_rate(rate).samples[start:end]


def as_floats(frames: Iterable[av.AudioFrame], rate: int | None = None) -> Iterator[Floats]:
    """Convert decoded frames to blocks of channels x samples, at a rate or at their own."""
    resampler = av.AudioResampler(format="fltp", rate=rate, frame_size=BLOCK)
    for frame in frames:
        frame.pts = None  # Gaps in a container's clock would upset the resampler.
        yield from (done.to_ndarray() for done in resampler.resample(frame))
    yield from (done.to_ndarray() for done in resampler.resample(None))
