"""Calls extractors, and holds them to their contract."""

from collections.abc import Sequence

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.frames import TimedFrames
from polyfuse.core.parts import Part

_NOTHING = TimedFrames(np.zeros((0, 0), dtype=np.float32), np.zeros(0))


def checked_frames(part: Part[Extractor], extractor: Extractor, source: object) -> TimedFrames:
    """Run an extractor. If it gives no times, there are none in the result."""
    with part.blamed():
        return _checked(part, extractor.extract(source))


def checked_frames_of_each(
    part: Part[Extractor], extractor: Extractor, sources: Sequence[object]
) -> list[TimedFrames]:
    with part.blamed():
        found = zip(sources, extractor.extract_each(sources), strict=True)
        return [_checked(part, each) for _, each in found]


def times_of(frames: TimedFrames, length: float = 1) -> Floats:
    """Return the frames' own times, or else spread them evenly over a length."""
    count = len(frames.values)
    return frames.times if len(frames.times) == count else (np.arange(count) + 0.5) * length / count


def _checked(part: Part[Extractor], found: Floats | TimedFrames) -> TimedFrames:
    values = np.asarray(found.values if isinstance(found, TimedFrames) else found)
    if not values.size:
        return _NOTHING
    if values.ndim != 2:
        raise part.fault(f"returned shape {values.shape}, not frames x dimensions.")
    values = part.checked(values, values.shape, "frames").astype(np.float32, copy=False)
    if isinstance(found, TimedFrames):
        return TimedFrames(values, part.checked(found.times, (len(values),), "times"))
    return TimedFrames(values, _NOTHING.times)
