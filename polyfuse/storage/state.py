"""Saves JSON values and numeric arrays as bytes. Loading them runs no code: there is no pickle."""

import io
import json
import math
import zipfile
from typing import Any

import numpy as np

from polyfuse.storage.values import TooLargeError, require_plain

_ARRAY = "$array"
_NUMERIC_KINDS = "biuf"
_MOST_JSON_BYTES = 64 * 10**6
_MOST_EMPTY_CELLS = 10**6


def pack(value: Any) -> bytes:
    """Return an .npz archive of the arrays, with the structure around them as JSON."""
    arrays: dict[str, Any] = {}

    def set_aside(item: object) -> object:
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray) or item.dtype.kind not in _NUMERIC_KINDS:
            raise TypeError(f"{type(item).__name__} is neither a JSON value nor a numeric array")
        name = str(len(arrays))
        arrays[name] = item
        return {_ARRAY: name}

    require_plain(value)
    structure = np.frombuffer(json.dumps(value, default=set_aside).encode(), dtype=np.uint8)
    _require_short(structure)
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, structure=structure, **arrays)
    return archive.getvalue()


def unpack(data: bytes) -> Any:
    """Undo `pack`, in memory proportional to the bytes. Raises ValueError if they are damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            # Compressed or overlapping entries could be any number of times their size.
            is_plain = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
            if not is_plain or sum(entry.file_size for entry in entries) > len(data):
                raise ValueError("its arrays are compressed, or larger than itself")
            arrays = {entry.filename: _read_array(archive, entry) for entry in entries}
        structure = arrays["structure.npy"]
        _require_short(structure)
        value = json.loads(
            structure.tobytes(),
            object_hook=lambda item: arrays.pop(f"{item[_ARRAY]}.npy") if _ARRAY in item else item,
        )
        require_plain(value)
    except Exception as error:  # zipfile, numpy and json each have several of their own.
        raise ValueError(str(error) or "it is cut short") from error
    return value


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    with archive.open(entry) as file:
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError("an array has an unknown layout")
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # numpy allocates what the header claims, before it finds out whether that is true.
        size = math.prod(shape) * dtype.itemsize
        is_vast = not size and math.prod(abs(n) or 1 for n in shape) > _MOST_EMPTY_CELLS
        if dtype.kind not in _NUMERIC_KINDS or size != entry.file_size - file.tell() or is_vast:
            raise ValueError("an array is not what its header says")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _require_short(structure: Any) -> None:
    if structure.nbytes > _MOST_JSON_BYTES:
        raise TooLargeError(f"over {_MOST_JSON_BYTES // 10**6} MB outside arrays")
