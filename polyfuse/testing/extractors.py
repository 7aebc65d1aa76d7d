"""The contract of an extractor."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from polyfuse.audio import Waveform
from polyfuse.audio.clips import speech_clips
from polyfuse.core import DataError, Extractor, Floats, TimedFrames, file_digest
from polyfuse.core.parts import Part
from polyfuse.testing import examples
from polyfuse.testing.rules import part_to_check, require, require_same, rule, untouched

_SHAPE = "Return finite frames x dimensions, always as wide, or no frames if there is no feature."


def check_extractor(
    extractor: type[Extractor] | str,
    *,
    settings: Mapping[str, Any] | None = None,
    files: Iterable[str | os.PathLike[str]] = (),
    encoder: str | os.PathLike[str] | None = None,
) -> None:
    """Check an extractor, given as a class or as typed on the command line.

    Args:
        settings: Arguments for its constructor.
        files: Example inputs. They are needed if its `input` is "path"; otherwise they are
            recordings to use in place of synthetic voices.
        encoder: What the user would give as --encoder.
    """
    part = part_to_check("extractor", extractor, settings, encoder)
    paths = [Path(file) for file in files]
    takes = part.component.input
    with rule('Set input to "audio" or "path". For "path", give the check files=[...].'):
        require(part, takes == "audio" or (takes == "path" and paths), f"has input {takes!r}")
    if takes == "path":
        _check_sources(part, paths)
        _check_empty_file(part, paths[0].suffix)
    else:
        voices = [examples.read_audio(path) for path in paths] or examples.voices()
        _check_awkward_audio(part, voices[0], _check_sources(part, voices))


def _check_sources(part: Part[Extractor], sources: Sequence[Waveform | Path]) -> int:
    """Check the frames of ordinary inputs, and return their width."""
    extractor = part.new()
    with rule(_SHAPE):
        found = [_frames(part, extractor, source) for source in sources]
        widths = {values.shape[1] for values in found if len(values)}
        require(part, widths, "returned no frames for any example")
        require(part, len(widths) == 1, "returned frames of different widths")
    with rule("Use no chance, keep nothing between calls, and change no shared analysis."):
        for source, first in zip(sources[::-1], found[::-1], strict=True):
            for each in (extractor, part.new()):
                again = _frames(part, each, source)
                require_same(part, first, again, "gave other frames for the same input")
    return int(widths.pop())


def _check_awkward_audio(part: Part[Extractor], voice: Waveform, width: int) -> None:
    extractor = part.new()
    for what, audio in examples.awkward_audio(voice):
        with rule(f"It was given {what}. {_SHAPE}"):
            # Cut as in a run, so that nothing is asked that polyfuse itself would hold back.
            for _, clip in speech_clips(audio, origin=0, seconds=60):
                values = _frames(part, extractor, clip)
                require(part, not len(values) or values.shape[1] == width, "changed its width")


def _check_empty_file(part: Part[Extractor], suffix: str) -> None:
    remedy = "It was given an empty file. Return no frames, or raise DataError."
    with tempfile.TemporaryDirectory() as folder, rule(remedy), suppress(DataError):
        path = Path(folder) / f"empty{suffix}"
        path.touch()
        _frames(part, part.new(), path)


def _frames(part: Part[Extractor], extractor: Extractor, source: Waveform | Path) -> Floats:
    found = _extracted(part, extractor, source)
    values = np.array(found.values if isinstance(found, TimedFrames) else found)
    if not values.size:
        return np.zeros((0, 0))
    require(part, values.ndim == 2, f"returned shape {values.shape}")
    if isinstance(found, TimedFrames) and isinstance(source, Waveform):
        with rule("Give each frame's centre, in seconds from the start of the clip, in order."):
            times = part.checked(found.times, (len(values),), "times")
            steps = np.diff(times, prepend=0, append=source.seconds)
            require(part, (steps >= 0).all(), "returned times out of order or outside the clip")
    return part.checked(values, values.shape, "frames")


def _extracted(
    part: Part[Extractor], extractor: Extractor, source: Waveform | Path
) -> Floats | TimedFrames:
    if isinstance(source, Waveform):
        with untouched(part, source.samples), part.blamed():
            return extractor.extract(source)
    before = file_digest(source)
    with part.blamed():
        found = extractor.extract(source)
    with rule("The file is the user's: only read it."):
        require(part, source.exists() and file_digest(source) == before, "changed its input")
    return found
