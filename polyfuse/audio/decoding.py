"""Reads any audio as mono pieces of bounded length."""

import hashlib
import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from polyfuse.audio.containers import sound_frames
from polyfuse.audio.limits import (
    DAMAGED,
    UnreadableError,
    require_finite,
    require_short,
    require_usable,
)
from polyfuse.audio.memory import Sound
from polyfuse.audio.waveform import BLOCK, Waveform, as_floats
from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError
from polyfuse.core.files import open_regular
from polyfuse.core.keys import key_of

#: Long recordings are analysed in pieces of this length; the last may be half as long again.
PIECE_SECONDS = 60

_BAD_DATA = (av.InvalidDataError, av.EOFError)


class Recording:
    """An audio file or a `Sound`, or one channel of it counted from 1.

    Reading its stretches in order decodes it only once.
    """

    def __init__(self, path: Path | Sound, channel: int | None = None) -> None:
        self.path = path
        self.channel = channel
        self._content = ""
        self._rewind()

    def pieces(
        self, start: float = 0, end: float | None = None
    ) -> Iterator[tuple[float, Waveform]]:
        """Yield the audio between two times, as each piece's start and its waveform."""
        if round(start * self._rate) < self._offset:
            self.close()
        self._fill(1)
        at = round(start * self._rate)
        step = PIECE_SECONDS * self._rate
        if not self._peek(at, 1).size:
            length = self._offset / self._rate
            raise DataError(f"{self.path} lasts {length:g} s. Correct the start of {start:g} s.")
        stop = math.inf if end is None else round(end * self._rate)
        while at < stop:
            ahead = self._peek(at, int(min(stop - at, step * 3 // 2)))
            if not len(ahead):
                return
            piece = ahead[:step] if len(ahead) == step * 3 // 2 else ahead
            yield at / self._rate, Waveform(piece, self._rate)
            at += len(piece)

    def content(self) -> str:
        """Hash the sound of all channels, alike for every lossless copy.

        This decodes only what `pieces` has not, so call it afterwards and before `close`.
        """
        while not self._content and self._next_block() is not None:
            pass
        self.close()
        return self._content

    def close(self) -> None:
        """Let go of the file. Reading again starts afresh."""
        self._blocks.close()
        self._rewind()

    def _rewind(self) -> None:
        self._blocks = self._hashed(self._decode())
        self._held: Floats = np.zeros(0, dtype=np.float32)
        self._offset = 0
        self._rate = 1

    def _peek(self, at: int, count: int) -> Floats:
        while True:
            passed = min(at - self._offset, len(self._held))
            self._held = self._held[passed:]
            self._offset = self._offset + passed
            if self._offset == at or not self._fill(1):
                break
        self._fill(count)
        return self._held[:count]

    def _fill(self, count: int) -> bool:
        blocks = [self._held] if self._held.size else []
        held = len(self._held)
        while held < count and (block := self._next_block()) is not None:
            blocks.append(_mono(self._wanted(block)))
            held += len(blocks[-1])
        if held > len(self._held):
            self._held = np.concatenate(blocks)
        return bool(held >= count)

    def _next_block(self) -> Floats | None:
        try:
            return next(self._blocks, None)
        except BaseException:
            self.close()  # A generator that has failed would seem to have reached the end.
            raise

    def _hashed(self, blocks: Iterator[Floats]) -> Generator[Floats, None, None]:
        """Blocks have one length whatever the file's packets, so each can be hashed by itself."""
        digest = hashlib.sha256()
        for block in blocks:
            is_mono = all(np.array_equal(block[0], other) for other in block[1:])
            digest.update(np.ascontiguousarray(block[0] if is_mono else block).data)
            yield block
        self._content = key_of(self._rate, digest.hexdigest())

    def _decode(self) -> Iterator[Floats]:
        with _blaming(self.path):
            if isinstance(self.path, Sound) and self.path.rate is not None:
                require_usable(self.path.rate, self.path.channels)
                self._rate = self.path.rate
                yield from self._checked(self.path.blocks(BLOCK))
                return
            with _opened(self.path) as file:
                yield from self._checked(self._file_blocks(file))

    def _file_blocks(self, file: BinaryIO) -> Iterator[Floats]:
        frames = sound_frames(file)
        if (first := next(frames, None)) is not None:
            self._rate = first.sample_rate
            yield from as_floats(chain([first], frames), self._rate)

    def _checked(self, blocks: Iterator[Floats]) -> Iterator[Floats]:
        count = 0
        for block in blocks:
            channels, length = block.shape
            if self.channel and self.channel > channels:
                raise DataError(
                    f"{self.path} has no channel {self.channel}, only {channels}. "
                    "Choose another with --channel, or leave the option out."
                )
            count += length
            require_short(count / self._rate)
            require_finite(self._wanted(block))
            yield block
        if not count:
            raise UnreadableError("it has no samples")

    def _wanted(self, block: Floats) -> Floats:
        return block[self.channel - 1 : self.channel] if self.channel else block


def _opened(source: Path | Sound) -> BinaryIO:
    return source.as_file() if isinstance(source, Sound) else open_regular(source)


@contextmanager
def _blaming(name: object) -> Iterator[None]:
    """Turn any failure to read into an error that names the recording."""
    try:
        yield
    except (UnreadableError, OSError, ValueError, av.FFmpegError) as error:
        raise DataError(f"Cannot read {name} as audio: {_explained(error)}") from None


def _explained(error: Exception) -> UnreadableError:
    if isinstance(error, UnreadableError):
        return error
    if isinstance(error, OSError | av.FFmpegError) and not isinstance(error, _BAD_DATA):
        return UnreadableError(str(error.strerror).lower())
    return UnreadableError(DAMAGED)


def _mono(channels: Floats) -> Floats:
    if len(channels) == 1:
        only: Floats = channels[0]
        return only
    mixed = channels.mean(axis=0, dtype=np.float64)
    powers = channels.var(axis=1, dtype=np.float64)
    # Unrelated channels keep 1/n of their power when mixed. Less means that they cancel.
    cancels = mixed.var() < 0.5 * powers.mean() / len(channels)
    return np.array(channels[powers.argmax()] if cancels else mixed, dtype=np.float32)
