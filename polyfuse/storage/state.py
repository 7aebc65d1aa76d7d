"""Saves JSON values and numeric arrays as bytes. Loading them runs no code: there is no pickle."""

import io
import json
from typing import Any

import numpy as np

_ARRAY = "$array"
_NUMERIC_KINDS = "biuf"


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

    _require_text_keys(value)
    structure = np.frombuffer(json.dumps(value, default=set_aside).encode(), dtype=np.uint8)
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, structure=structure, **arrays)
    return archive.getvalue()


def unpack(data: bytes) -> Any:
    """Undo `pack`. Raises ValueError if the bytes are damaged."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            return json.loads(
                archive["structure"].tobytes(),
                object_hook=lambda item: archive[item[_ARRAY]] if _ARRAY in item else item,
            )
    except Exception as error:  # zipfile, numpy and json each have several of their own.
        raise ValueError(str(error)) from error


def _require_text_keys(value: object) -> None:
    # JSON would turn other keys into text, and the loaded state would differ from the saved one.
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a dict's keys must be text")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            _require_text_keys(item)
