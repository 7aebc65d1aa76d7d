"""Finds the tagged files that were joined end to end to make one.

FFmpeg takes a tag in the middle for damaged sound, and trusts only the first file's length.
"""

import io
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, BinaryIO

# An ID3v2 header and the start of its first field's name: too long to be met by chance.
_TAG = re.compile(rb"ID3[\x02-\x04]\x00.([\x00-\x7f]{4})(?:[A-Z]{2}[A-Z0-9]|\x00{3})", re.DOTALL)
_TAG_BYTES = 13
_CHUNK_BYTES = 1 << 16
# FFmpeg ignores the length and the gapless trim in an MP3 that is this much larger than it says.
_DOUBTED_EXCESS = 1 / 16
# The last frame may have zeros of its own, and needs enough of them to fill its header.
_OWN_ZEROS = 64


def joined_parts(file: BinaryIO) -> list[BinaryIO]:
    """Return what lies around a file's ID3v2 tags, less padding, and keep the file's position.

    There are no parts if the file will do as it is: a tag at most, and then sound to its end.
    """
    position = file.tell()
    size = file.seek(0, os.SEEK_END)
    tags = list(_tags(file))
    gaps = pairwise([(0, 0), *tags, (size, size)])
    spans = [(start, _unpadded(file, start, end)) for (_, start), (end, _) in gaps]
    file.seek(position)
    if spans[-1][1] == size and all(start == 0 for start, _ in tags):
        return []
    return [io.BufferedReader(_Part(file, start, end), 1) for start, end in spans if start < end]


def _unpadded(file: BinaryIO, start: int, end: int) -> int:
    """Return where a part ends without its zeros, if they would make FFmpeg doubt its length."""
    at = end
    while at > start:
        begin = file.seek(max(at - _CHUNK_BYTES, start))
        at = begin + len(file.read(at - begin).rstrip(b"\0"))
        if at > begin:
            break
    is_doubted = end - at > _DOUBTED_EXCESS * (at - start)
    return min(at + _OWN_ZEROS, end) if is_doubted else end


def _tags(file: BinaryIO) -> Iterator[tuple[int, int]]:
    at = file.seek(0)
    while len(chunk := file.read(_CHUNK_BYTES)) >= _TAG_BYTES:
        if tag := _TAG.search(chunk):
            start = at + tag.start()
            size = sum(byte << 7 * place for place, byte in enumerate(tag[1][::-1]))  # 7 bits each.
            at += tag.end(1) + size
            yield start, at
        else:
            at += len(chunk) - _TAG_BYTES + 1
        file.seek(at)


class _Part(io.RawIOBase):
    """Some of a file's bytes, as a file."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file = file
        self._start = start
        self._size = end - start
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._at)
        count = len(data := self._file.read(max(min(len(buffer), self._size - self._at), 0)))
        buffer[:count] = data
        self._at += count
        return count
