"""Sound that a program holds in memory: a file's bytes, or an array with its rate."""

import hashlib
import io
import numbers
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from polyfuse.audio.limits import UnreadableError, require_finite
from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError, UsageError
from polyfuse.core.keys import key_of

# A stream might never end. No WAV file is larger.
_MOST_GIGABYTES = 4


@dataclass(frozen=True)
class Sound:
    """What `Recording` takes in place of a path. Make one with `Sound.of`.

    Attributes:
        data: A file's bytes; or, if there is a `rate`, float32 channels x samples.
        name: What messages and results call it.
    """

    data: bytes = field(repr=False)
    name: str
    rate: int | None = None
    channels: int = 1

    @classmethod
    def of(cls, audio: Any, rate: float | None = None, name: str | None = None) -> "Sound":
        """Copy encoded audio from bytes, a binary file or `sys.stdin`, or an array at `rate` Hz."""
        if isinstance(audio, bytes | bytearray | memoryview) or hasattr(audio, "read"):
            if rate is not None:
                raise UsageError(
                    "A rate goes only with an array: encoded audio has its own. Leave it out, "
                    "or give raw samples as an array, such as numpy.frombuffer(data, 'int16')."
                )
            return cls(_encoded(audio), name or _name_of(audio))
        samples = _channels(audio)
        name = name or "<array>"
        sound = cls(samples.tobytes(), name, _whole_rate(rate), len(samples))
        try:
            require_finite(samples)
        except UnreadableError as error:
            raise DataError(f"Cannot read {name} as audio: {error}") from None
        return sound

    def __str__(self) -> str:
        return self.name

    def digest(self) -> str:
        """Hash all but the name. A file's bytes have the digest that the file has."""
        digest = hashlib.sha256(self.data).hexdigest()
        return digest if self.rate is None else key_of(digest, self.rate, self.channels)

    def as_file(self) -> BinaryIO:
        """Open encoded audio."""
        file = io.BytesIO(self.data)
        file.name = self.name  # FFmpeg goes by the extension where the content leaves a doubt.
        return file

    def blocks(self, size: int) -> Iterator[Floats]:
        """Yield an array's channels x samples, so many samples at a time."""
        samples = np.frombuffer(self.data, np.float32).reshape(self.channels, -1)
        return (samples[:, start : start + size] for start in range(0, samples.shape[1], size))


def _name_of(audio: Any) -> str:
    name = getattr(audio, "name", None)
    if isinstance(name, str | bytes | os.PathLike) and name:
        return os.fsdecode(name)
    return "<stream>" if hasattr(audio, "read") else "<bytes>"


def _encoded(audio: Any) -> bytes:
    if not hasattr(audio, "read"):
        return bytes(audio)
    file = getattr(audio, "buffer", audio) if audio is sys.stdin else audio
    try:
        if hasattr(file, "isatty") and file.isatty():
            raise UsageError(f"{_name_of(audio)} is a terminal. Pipe or redirect audio into it.")
        if not (hasattr(file, "seekable") and file.seekable()):
            return _rest_of(file)
        # A file that was just written, or sniffed at, does not stand at its start.
        position = file.tell()
        file.seek(0)
        data = _rest_of(file)
        file.seek(position)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {_name_of(audio)}: {str(error).rstrip('.')}.") from None
    return data


def _rest_of(file: Any) -> bytes:
    if isinstance(nothing := file.read(0), str):
        raise UsageError(f"{_name_of(file)} is open as text. Open it with mode 'rb'.")
    if not isinstance(nothing, bytes | bytearray | None):
        raise _not_audio(file)
    data = io.BytesIO()
    while chunk := file.read(1 << 20):
        data.write(chunk)
        if data.tell() > _MOST_GIGABYTES << 30:
            raise DataError(f"{_name_of(file)} holds over {_MOST_GIGABYTES} GB. Give it as a path.")
    if chunk is None:
        raise UsageError(
            f"{_name_of(file)} does not wait for its data. Read it, and give the bytes."
        )
    return data.getvalue()


def _whole_rate(rate: Any) -> int:
    if rate is None:
        raise UsageError("An array of samples needs its sampling rate, such as rate=16000.")
    if not isinstance(rate, numbers.Real) or not float(rate).is_integer() or rate <= 0:
        raise UsageError(f"The rate must be a whole number of Hz, such as 16000, not {rate!r}.")
    return round(float(rate))


def _channels(audio: Any) -> Floats:
    """Return channels x samples. Any sound has more samples than channels."""
    try:
        array = np.asarray(audio)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"The audio does not make an array of samples: {error}") from None
    if not array.ndim:
        raise _not_audio(audio)
    if array.dtype.kind not in "fiu":
        raise UsageError(f"Samples must be floats or integers, not {array.dtype.name}.")
    if array.ndim > 2:
        raise UsageError(
            f"The audio has the shape {array.shape}. Give one recording: samples, "
            "samples x channels, or channels x samples."
        )
    if not array.size:
        raise DataError("The array has no samples. Give it some sound.")
    if isinstance(audio, list | tuple) and array.dtype == np.int64:
        array = _narrowed(array)
    rows = np.atleast_2d(array)
    return _full_scale_at_one(rows if len(rows) < rows.shape[1] else rows.T)


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """Python's integers have no width, so take them for 16 bits, or else 32, if they fit."""
    for width in (np.int16, np.int32):
        if np.array_equal(narrow := array.astype(width), array):
            return narrow
    return array


def _full_scale_at_one(array: NDArray[Any]) -> Floats:
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):  # What overflows is refused as infinite.
            return array.astype(np.float32, copy=False)
    half = 2.0 ** (8 * array.itemsize - 1)
    centred = array - half if array.dtype.kind == "u" else array
    return centred.astype(np.float32) / np.float32(half)


def _not_audio(audio: object) -> UsageError:
    return UsageError(
        f"A {type(audio).__name__} is not audio. Give a path, bytes, a binary file, "
        "or an array with its rate."
    )
