"""Notices files that were cut short, which FFmpeg plays as far as they go without complaint."""

import os
from typing import BinaryIO

import av

# These state their length. For others, FFmpeg guesses it from the bit rate.
_STATING = {"aiff", "au", "flac", "matroska", "mov", "nistsphere", "wav"}
_MP3_INDEXES = (b"Xing", b"Info", b"VBRI")
# Encoders pad their last frame, and some programs miscount their own header.
_SLACK_SECONDS = 0.3
_SLACK_BYTES = 64
_LONGEST_OGG_PAGE = 65_307


def is_cut_short(file: BinaryIO, container: av.container.InputContainer, reached: float) -> bool:
    """Say whether a file promises more than it held, once decoding has `reached` its end."""
    kind = container.format.name.partition(",")[0]
    if kind == "ogg":
        return _ends_within_a_page(file)
    if kind == "wav" and _lacks_riff_bytes(file):
        return True
    is_stated = kind in _STATING or (kind == "mp3" and _has_mp3_index(file))
    return is_stated and reached < stated_seconds(container) - _SLACK_SECONDS


def stated_seconds(container: av.container.InputContainer) -> float:
    """Return how long the sound lasts by FFmpeg's account, or 0 if it cannot say."""
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _lacks_riff_bytes(file: BinaryIO) -> bool:
    header = _bytes_at(file, 0, 8)
    stated = int.from_bytes(header[4:], "little")
    # A program that writes to a pipe cannot go back to fill the size in, and puts 2 or 4 GB.
    is_unknown = min(abs(stated - 2**31), 2**32 - stated) < 2**16
    return header[:4] == b"RIFF" and not is_unknown and stated > _size(file) + _SLACK_BYTES


def _has_mp3_index(file: BinaryIO) -> bool:
    """Look in the first frame, which follows any ID3 tag. A tag's size has 7 bits a byte."""
    tag = _bytes_at(file, 0, 10)
    start = sum(byte << 7 * at for at, byte in enumerate(tag[:5:-1])) if tag[:3] == b"ID3" else 0
    first = _bytes_at(file, start, 64)
    return any(word in first for word in _MP3_INDEXES)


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
