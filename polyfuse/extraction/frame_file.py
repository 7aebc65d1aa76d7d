"""Holds frames in memory, and past a limit in a nameless file, gone however a run ends."""

import weakref
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.errors import StoreError

_MOST_IN_MEMORY = 400 * 10**6


class FrameFile:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def write(self, rows: Floats, starts: Ints) -> Ints:
        """Add an array, and return the offsets of some of its rows."""
        try:
            offset = self._file.seek(0, 2)
            self._file.write(rows.tobytes())
            self._file.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot hold the features in {self._folder}, beside the store: {error.strerror}. "
                "Free some space, or put the store elsewhere."
            ) from None
        return np.asarray(offset + starts * _row_bytes(rows))

    def read(self, rows: Floats, offsets: Ints, counts: Ints) -> Floats:
        """Return so many rows from each offset, in an array like `rows`."""
        offsets, counts = offsets[counts > 0], counts[counts > 0]
        if len(rows) and (counts == 1).all() and np.ptp(offsets) < 8 * rows.nbytes:
            # The rows of a table's fold are many and close, so all that they span is read.
            size = _row_bytes(rows)
            first = self._file.seek(int(offsets.min()))
            span = np.frombuffer(self._file.read(int(np.ptp(offsets)) + size), np.uint8)
            picked = np.lib.stride_tricks.sliding_window_view(span, size)[offsets - first]
            return np.asarray(picked.view(rows.dtype).reshape(rows.shape))
        is_apart = offsets != np.append(-1, offsets + counts * _row_bytes(rows))[:-1]
        bounds = [*(counts.cumsum() - counts)[is_apart].tolist(), len(rows)]
        for at, offset in enumerate(offsets[is_apart].tolist()):
            self._file.seek(offset)
            self._file.readinto(rows[bounds[at] : bounds[at + 1]].data)
        return rows


def _row_bytes(rows: Floats) -> int:
    return int(rows.itemsize * np.prod(rows.shape[1:]))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again a write that has already been reported.
        file.close()
