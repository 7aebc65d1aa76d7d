"""Reads any audio file as mono pieces of bounded length."""

import math
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np

from polyfuse.audio.waveform import Waveform, as_floats
from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError

#: Long recordings are analysed in pieces of this length; the last may be half as long again.
PIECE_SECONDS = 60

# No protocol is allowed, so a playlist posing as audio cannot make FFmpeg open anything else.
_LOCAL_ONLY = {"protocol_whitelist": "none"}


class Recording:
    """An audio file. Reading its stretches in order decodes it only once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rewind()

    def pieces(
        self, start: float = 0, end: float | None = None
    ) -> Iterator[tuple[float, Waveform]]:
        """Yield the audio between two times, as each piece's start and its waveform."""
        if round(start * self._rate) < self._offset:
            self.close()
        self._fill(1)
        at, step = round(start * self._rate), PIECE_SECONDS * self._rate
        if not self._peek(at, 1).size:
            length = self._offset / self._rate
            raise DataError(f"{self.path} lasts {length:g} s. Correct the start of {start:g} s.")
        stop = math.inf if end is None else round(end * self._rate)
        while at < stop:
            ahead = self._peek(at, int(min(stop - at, step * 3 // 2)))
            if not ahead.shape[1]:
                return
            piece = ahead[:, :step] if ahead.shape[1] == step * 3 // 2 else ahead
            yield at / self._rate, Waveform(_mono(piece), self._rate)
            at += piece.shape[1]

    def close(self) -> None:
        """Let go of the file. Reading again starts afresh."""
        self._blocks.close()
        self._rewind()

    def _rewind(self) -> None:
        self._blocks = self._decode()
        self._held: Floats = np.zeros((1, 0), dtype=np.float32)
        self._offset, self._rate = 0, 1

    def _peek(self, at: int, count: int) -> Floats:
        while True:
            passed = min(at - self._offset, self._held.shape[1])
            self._held, self._offset = self._held[:, passed:], self._offset + passed
            if self._offset == at or not self._fill(1):
                break
        self._fill(count)
        return self._held[:, :count]

    def _fill(self, count: int) -> bool:
        blocks = [self._held] if self._held.size else []
        held = self._held.shape[1]
        while held < count and (block := next(self._blocks, None)) is not None:
            blocks.append(block)
            held += block.shape[1]
        if held > self._held.shape[1]:
            self._held = np.concatenate(blocks, axis=1)
        return bool(held >= count)

    def _decode(self) -> Generator[Floats, None, None]:
        try:
            with self.path.open("rb") as file:
                if not file.peek(1):
                    raise self._unreadable("it is empty")
                with av.open(file, "r", options=_LOCAL_ONLY, metadata_errors="ignore") as container:
                    yield from self._decode_container(container)
        except (OSError, av.FFmpegError) as error:
            raise self._unreadable(str(error.strerror).lower()) from None
        except ValueError:
            raise self._unreadable("its format changes partway through") from None

    def _decode_container(self, container: av.container.InputContainer) -> Iterator[Floats]:
        if not container.streams.audio:
            raise self._unreadable("it has no sound track")
        frames = container.decode(container.streams.audio[0])
        first = next(frames, None)
        if first is None:
            raise self._unreadable("it has no samples")
        self._rate = first.sample_rate
        for block in as_floats(chain([first], frames), self._rate):
            if not np.isfinite(block).all():
                raise self._unreadable("it holds NaN or infinite samples")
            yield block

    def _unreadable(self, reason: str) -> DataError:
        return DataError(f"Cannot read {self.path} as audio: {reason}. Replace or remove it.")


def _mono(channels: Floats) -> Floats:
    if len(channels) == 1:
        only: Floats = channels[0]
        return only
    mixed = channels.mean(axis=0, dtype=np.float64)
    powers = channels.var(axis=1, dtype=np.float64)
    # Unrelated channels keep 1/n of their power when mixed. Less means that they cancel.
    cancels = mixed.var() < 0.5 * powers.mean() / len(channels)
    return np.asarray(channels[powers.argmax()] if cancels else mixed)
