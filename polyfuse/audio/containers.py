"""Finds the sound in a file, and gives it as frames of one format."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import BinaryIO

import av
import numpy as np

from polyfuse.audio.damage import Track
from polyfuse.audio.joins import joined_parts
from polyfuse.audio.limits import MOST_LOST, UnreadableError, require_usable
from polyfuse.audio.truncation import kind_of
from polyfuse.audio.waveform import as_floats

# No protocol is allowed, so a playlist posing as audio cannot make FFmpeg open anything else.
_LOCAL_ONLY = {"protocol_whitelist": "none"}
_JOINABLE = {"aac", "mp3"}
# A muted track may still hold dither, in the last two of 16 bits.
_SILENT_PEAK = 4 / 2**15


def sound_frames(file: BinaryIO) -> Iterator[av.AudioFrame]:
    """Yield a file's sound. Where its rate or channels change, they are changed back."""
    if not file.read(1):
        raise UnreadableError("it is empty")
    return _in_one_format(_frames(file))


def _frames(file: BinaryIO) -> Iterator[av.AudioFrame]:
    with _opened(file) as container:
        tracks = container.streams.audio
        if not tracks:
            raise UnreadableError("it has no sound track")
        if len(tracks) > 1:
            is_default = [av.stream.Disposition.default in track.disposition for track in tracks]
            order = sorted(range(len(tracks)), key=lambda index: not is_default[index])
            yield from _track_frames(file, _first_with_sound(file, order))
        elif (kind := kind_of(container)) in _JOINABLE and (parts := joined_parts(file)):
            yield from _joined_frames(parts, kind, container.size or 0)
        else:
            yield from Track(file, container, 0).frames()


def _opened(file: BinaryIO, kind: str | None = None) -> av.container.InputContainer:
    file.seek(0)
    return av.open(file, "r", format=kind, options=_LOCAL_ONLY)


def _track_frames(file: BinaryIO, index: int) -> Iterator[av.AudioFrame]:
    with _opened(file) as container:
        yield from Track(file, container, index).frames()


def _joined_frames(parts: list[BinaryIO], kind: str, size: int) -> Iterator[av.AudioFrame]:
    stray = 0
    for part in parts:
        try:
            container = _opened(part, kind)
        except (av.InvalidDataError, av.EOFError):
            stray += _bytes_other_than_zero(part)  # Padding, or the footer of a tag.
            if stray > MOST_LOST * size:
                raise
            continue
        with container:
            try:
                yield from Track(part, container, 0).frames()
            except UnreadableError as error:
                where = "in one of the files that were joined to make it, " * (len(parts) > 1)
                raise UnreadableError(where + error.reason, error.remedy) from None


def _bytes_other_than_zero(file: BinaryIO) -> int:
    file.seek(0)
    return sum(len(chunk) - chunk.count(0) for chunk in iter(partial(file.read, 1 << 20), b""))


def _first_with_sound(file: BinaryIO, order: list[int]) -> int:
    """Choose a track: one with sound, or else a silent one, or else the first, to say its fault."""
    silent = []
    for index in order:
        with suppress(UnreadableError, av.FFmpegError):
            peak = None
            for block in as_floats(_in_one_format(_track_frames(file, index))):
                if (peak := np.abs(block).max()) > _SILENT_PEAK:
                    return index
            if peak is not None:
                silent.append(index)
    return (silent or order)[0]


def _in_one_format(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    first = None
    for found, run in groupby(frames, lambda f: (f.format.name, f.layout, f.sample_rate)):
        _, layout, rate = found
        require_usable(rate, layout.nb_channels)
        first = first or found
        if found == first:
            yield from run
            continue
        resampler = av.AudioResampler(*first)
        for frame in run:
            frame.pts = None
            yield from resampler.resample(frame)
        yield from resampler.resample(None)
