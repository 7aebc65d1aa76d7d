"""Reads any audio file as mono pieces of bounded length."""

import hashlib
import math
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from polyfuse.audio.truncation import is_cut_short, stated_seconds
from polyfuse.audio.waveform import Waveform, as_floats
from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError
from polyfuse.core.files import open_regular
from polyfuse.core.keys import key_of

#: Long recordings are analysed in pieces of this length; the last may be half as long again.
PIECE_SECONDS = 60

_MOST_HOURS = 24
_MOST_CHANNELS = 64
_LEAST_RATE, _MOST_RATE = 4000, 384_000
# Full scale is 1, or 2**31 in careless files. Near the top of float32, resampling overflows.
_LOUDEST = 1e35

# No protocol is allowed, so a playlist posing as audio cannot make FFmpeg open anything else.
_LOCAL_ONLY = {"protocol_whitelist": "none"}


class Recording:
    """An audio file, or one channel of it counted from 1.

    Reading its stretches in order decodes it only once.
    """

    def __init__(self, path: Path, channel: int | None = None) -> None:
        self.path, self.channel = path, channel
        self._content = ""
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
        self._offset, self._rate = 0, 1

    def _peek(self, at: int, count: int) -> Floats:
        while True:
            passed = min(at - self._offset, len(self._held))
            self._held, self._offset = self._held[passed:], self._offset + passed
            if self._offset == at or not self._fill(1):
                break
        self._fill(count)
        return self._held[:count]

    def _fill(self, count: int) -> bool:
        blocks = [self._held] if self._held.size else []
        held = len(self._held)
        while held < count and (block := self._next_block()) is not None:
            blocks.append(self._one_track(block))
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

    def _decode(self) -> Generator[Floats, None, None]:
        try:
            with open_regular(self.path) as file:
                if not file.peek(1):
                    raise self._unreadable("it is empty")
                with av.open(file, "r", options=_LOCAL_ONLY) as container:
                    yield from self._decode_container(file, container)
        except (av.InvalidDataError, av.EOFError):
            raise self._unreadable("it is damaged, cut short or not audio") from None
        except (OSError, av.FFmpegError) as error:
            raise self._unreadable(str(error.strerror).lower()) from None
        except ValueError:
            raise self._unreadable("its format changes partway through") from None

    def _decode_container(
        self, file: BinaryIO, container: av.container.InputContainer
    ) -> Iterator[Floats]:
        if not container.streams.audio:
            raise self._unreadable("it has no sound track")
        self._require_short(stated_seconds(container))
        frames = self._frames(file, container)
        first = next(frames, None)
        if first is None:
            raise self._unreadable("it has no samples")
        self._require_usable(first.sample_rate, first.layout.nb_channels)
        self._rate = first.sample_rate
        yield from as_floats(chain([first], frames), self._rate)

    def _frames(
        self, file: BinaryIO, container: av.container.InputContainer
    ) -> Iterator[av.AudioFrame]:
        decoded = clock = 0.0
        for frame in container.decode(container.streams.audio[0]):
            seconds = frame.samples / max(frame.sample_rate, 1)
            # A recorder may skip silence, which leaves its clock ahead of its samples.
            decoded, clock = decoded + seconds, (frame.time or 0) + seconds
            self._require_short(decoded)
            yield frame
        if is_cut_short(file, container, max(decoded, clock)):
            raise self._unreadable(f"it is cut short, after {decoded:.1f} s")

    def _require_short(self, seconds: float) -> None:
        if seconds > _MOST_HOURS * 3600:
            raise self._unreadable(f"it lasts over {_MOST_HOURS} hours", "Split it")

    def _require_usable(self, rate: int, channels: int) -> None:
        if not _LEAST_RATE <= rate <= _MOST_RATE:
            remedy = f"Give audio of {_LEAST_RATE} to {_MOST_RATE} Hz"
            raise self._unreadable(f"its sampling rate is {rate} Hz", remedy)
        if channels > _MOST_CHANNELS:
            raise self._unreadable(f"it has {channels} channels", f"Keep {_MOST_CHANNELS} at most")
        if self.channel and self.channel > channels:
            raise DataError(
                f"{self.path} has no channel {self.channel}, only {channels}. "
                "Choose another with --channel, or leave the option out."
            )

    def _one_track(self, block: Floats) -> Floats:
        wanted = block[[self.channel - 1]] if self.channel else block
        if not np.isfinite(wanted).all():
            raise self._unreadable("it holds NaN or infinite samples")
        if np.abs(wanted).max() > _LOUDEST:
            raise self._unreadable("its samples are far too large to be sound")
        return _mono(wanted)

    def _unreadable(self, reason: str, remedy: str = "Replace or remove it") -> DataError:
        return DataError(f"Cannot read {self.path} as audio: {reason}. {remedy}.")


def _mono(channels: Floats) -> Floats:
    if len(channels) == 1:
        only: Floats = channels[0]
        return only
    mixed = channels.mean(axis=0, dtype=np.float64)
    powers = channels.var(axis=1, dtype=np.float64)
    # Unrelated channels keep 1/n of their power when mixed. Less means that they cancel.
    cancels = mixed.var() < 0.5 * powers.mean() / len(channels)
    return np.array(channels[powers.argmax()] if cancels else mixed, dtype=np.float32)
