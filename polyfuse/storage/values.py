"""Checks what is read from a store, since a column of SQLite's can hold anything."""

import json
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_DEPTH = 32


class TooLargeError(ValueError):
    """Bytes are past the limit."""


class BadRowError(ValueError):
    """A row holds what polyfuse would never have written. `Store` reports it as damage."""


def from_json(text: str) -> Any:
    try:
        value = json.loads(text)
        require_plain(value)
    except (ValueError, TypeError, RecursionError) as error:
        raise BadRowError(str(error)) from None
    return value


def typed(value: object, kind: type[T]) -> T:
    import msgspec  # `query` has no use for it.

    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise BadRowError(str(error)) from None


def require_plain(value: object, depth: int = 0) -> None:
    """Raise TypeError unless JSON would keep these containers as they are."""
    if depth > _MOST_DEPTH:
        raise TypeError(f"values are nested over {_MOST_DEPTH} deep")
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a dict's keys must be text")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            require_plain(item, depth + 1)
