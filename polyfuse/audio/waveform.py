"""Mono audio in memory, which remembers the analyses made of it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import av
import numpy as np

from polyfuse.audio.framing import Analysis, Framing
from polyfuse.audio.speech import holds_speech
from polyfuse.core.arrays import Floats


class Waveform:
    """Float32 samples at a rate in Hz. Every extractor of a run is handed the same object."""

    def __init__(self, samples: Floats, rate: int) -> None:
        self.samples = np.ascontiguousarray(samples, dtype=np.float32)
        self.rate = rate
        self._resampled: dict[int, Waveform] = {}
        self._analyses: dict[Framing, Analysis] = {}

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @cached_property
    def has_speech(self) -> bool:
        """False for silence, steady noise, tones and clips too short to judge."""
        return holds_speech(self.samples, self.rate)

    def at_rate(self, rate: int) -> "Waveform":
        """Return the same sound at another sampling rate."""
        if rate == self.rate:
            return self
        if rate not in self._resampled:
            self._resampled[rate] = Waveform(self._resample(rate), rate)
        return self._resampled[rate]

    def analysis(self, framing: Framing) -> Analysis:
        """Return the voiced frames, which all features with this framing share."""
        if framing not in self._analyses:
            self._analyses[framing] = Analysis(self.at_rate(framing.rate).samples, framing)
        return self._analyses[framing]

    def _resample(self, rate: int) -> Floats:
        if not len(self.samples):
            return self.samples
        frame = av.AudioFrame.from_ndarray(self.samples[None], format="fltp", layout="mono")
        frame.sample_rate = self.rate
        return np.concatenate([self.samples[:0], *(block[0] for block in as_floats([frame], rate))])


def as_floats(frames: Iterable[av.AudioFrame], rate: int, block: int = 65536) -> Iterator[Floats]:
    """Convert decoded frames to blocks of channels x samples at a rate."""
    resampler = av.AudioResampler(format="fltp", rate=rate, frame_size=block)
    for frame in frames:
        frame.pts = None  # Gaps in a container's clock would upset the resampler.
        yield from (done.to_ndarray() for done in resampler.resample(frame))
    yield from (done.to_ndarray() for done in resampler.resample(None))
