"""Notices files that were cut short, which FFmpeg plays as far as they go without complaint."""

import os
from typing import BinaryIO

import av
from av.container import InputContainer

# The length that these give can be held against them.
_STATING = {"aiff", "au", "flac", "matroska", "mov", "mp3", "nistsphere", "wav"}
# Encoders pad their last frame, and some programs miscount their own header.
_SLACK_SECONDS = 0.3
_SLACK_BYTES = 64
_LONGEST_OGG_PAGE = 65_307


def kind_of(container: InputContainer) -> str:
    """Return FFmpeg's name for a file's format."""
    return container.format.name.partition(",")[0]


def is_cut_short(
    file: BinaryIO, container: InputContainer, stream: av.AudioStream, reached: float
) -> bool:
    """Say whether a file promises more than it held, once decoding has `reached` its end."""
    kind = kind_of(container)
    if kind == "ogg":
        return _ends_within_a_page(file)
    if kind == "wav" and _lacks_wav_bytes(file):
        return True
    return states_length(container) and reached < stated_seconds(container, stream) - _SLACK_SECONDS


def states_length(container: InputContainer) -> bool:
    """Say whether a file gives its own length, which FFmpeg otherwise guesses from the bit rate."""
    return kind_of(container) in _STATING and container.duration_estimation_method == "stream"


def stated_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    """Return how long a track lasts by FFmpeg's account, or 0 if it cannot say."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _lacks_wav_bytes(file: BinaryIO) -> bool:
    """A file that is shorter than it says may have lost only a tag that followed its sound."""
    size = _size(file)
    name, end = _chunk_at(file, 0)
    if name != b"RIFF" or end is None or end <= size + _SLACK_BYTES:
        return False
    at = 12
    while True:
        name, end = _chunk_at(file, at)
        if end is None or end > size + _SLACK_BYTES:
            return True
        if name == b"data":
            return end == at + 8  # A size of nothing was never filled in.
        at = end + end % 2


def _chunk_at(file: BinaryIO, start: int) -> tuple[bytes, int | None]:
    """Return the name of a RIFF chunk, and where it ends if it says."""
    header = _bytes_at(file, start, 8)
    stated = int.from_bytes(header[4:], "little")
    # A program that writes to a pipe cannot go back to fill the size in, and puts 2 or 4 GB.
    is_unknown = min(abs(stated - 2**31), 2**32 - stated) < 2**16
    return header[:4], None if is_unknown else start + 8 + stated


def _ends_within_a_page(file: BinaryIO) -> bool:
    """Not every recorder marks its last page as the last, but all of them finish it."""
    tail = _bytes_at(file, max(_size(file) - _LONGEST_OGG_PAGE, 0), _LONGEST_OGG_PAGE)
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _bytes_at(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)


def _size(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)
