"""Finished work, found again by a hash of everything that shaped it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from polyfuse.storage import schema
from polyfuse.storage.chunks import read_chunks, require_within_limit, write_chunks
from polyfuse.storage.database import Store
from polyfuse.storage.rows import among
from polyfuse.storage.state import pack, unpack
from polyfuse.storage.values import TooLargeError


class Cache:
    """With `fresh`, no earlier run's work is found, and what is put replaces what was there."""

    def __init__(self, store: Store, fresh: bool = False) -> None:
        self.store = store
        self.fresh = fresh
        self._waiting: dict[str, tuple[str, Sequence[str], Any]] = {}
        self._written: set[str] = set()

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the values that are there. A damaged one counts as missing."""
        keys = set(keys)
        found = {key: self._waiting[key][-1] for key in keys & self._waiting.keys()}
        if self.fresh:
            keys &= self._written
        if not keys or not self.store.exists():
            return found
        table = schema.cache
        with self.store.reading() as connection:
            query = select(table.c.key, table.c.id).where(among(table.c.key, keys))
            for key, owner in connection.execute(query).all():
                with suppress(ValueError):
                    found[key] = unpack(read_chunks(connection, schema.cache_chunk, owner))
        return found

    def put(self, kind: str, classes: Sequence[str], key: str, value: Any) -> None:
        """Keep a value, and any that wait. `classes` says whose data it holds."""
        self.put_later(kind, classes, key, value)
        self.flush()

    def put_later(self, kind: str, classes: Sequence[str], key: str, value: Any) -> None:
        """Keep work that was done to check the data, which must leave no store if it is bad."""
        self._waiting[key] = kind, classes, value

    def flush(self) -> None:
        while self._waiting:
            key, (kind, classes, value) = self._waiting.popitem()
            self._write(kind, classes, key, value)
            self._written.add(key)

    def _write(self, kind: str, classes: Sequence[str], key: str, value: Any) -> None:
        try:
            require_within_limit(len(data := pack(value)))
        except TooLargeError:  # It could not be read back.
            return
        with self.store.writing() as connection:
            connection.execute(schema.cache.delete().where(schema.cache.c.key == key))
            row = schema.cache.insert().values(key=key, kind=kind, classes=sorted(set(classes)))
            write_chunks(connection, schema.cache_chunk, connection.execute(row).lastrowid, data)
