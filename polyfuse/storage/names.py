"""Model names: `NAME` for the newest version, and `NAME@2` for one in particular."""

import hashlib
import sqlite3
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from polyfuse.core.errors import StoreError, UsageError, listing, suggestion
from polyfuse.storage.database import driver
from polyfuse.storage.values import typed

if TYPE_CHECKING:
    from sqlalchemy import Connection

_Row = tuple[int, str, int, Literal["classes", "scores"]]


@dataclass(frozen=True)
class ModelRef:
    id: int
    name: str
    version: int
    #: `classes` for a model that names samples, or `scores` for one that fuses score files.
    kind: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


def require_valid_name(name: str) -> None:
    if not name or name != name.strip() or "@" in name or not name.isprintable():
        raise UsageError(
            f"{name!r} cannot name a model. Use printable text with no @, which marks a version, "
            "and no space at either end."
        )


def name_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def find_model(connection: "Connection | sqlite3.Connection", text: str) -> ModelRef:
    """Return the version that a name means."""
    return find_versions(connection, text)[-1]


def find_versions(connection: "Connection | sqlite3.Connection", text: str) -> list[ModelRef]:
    """Return every version of `NAME`, oldest first, or just `NAME@2`."""
    name, at, version = text.partition("@")
    require_valid_name(name)
    execute = driver(connection).execute
    rows = execute("select id, name, version, kind from model where name = ? order by 3", [name])
    refs = [ModelRef(*row) for row in typed(rows.fetchall(), list[_Row])]
    if not refs:
        advice = suggestion(name, (str(n) for [n] in execute("select distinct name from model")))
        raise StoreError(f"The store has no model '{name}'. {advice}")
    if not (matches := [ref for ref in refs if not at or str(ref.version) == version]):
        raise StoreError(f"The store has no {text}. Choose from: {listing(map(str, refs[::-1]))}.")
    return matches


def require_run(connection: sqlite3.Connection, run: int) -> None:
    # As text, since Python's integers can be too large for SQLite's.
    if not connection.execute("select 1 from run where id = ?", [str(run)]).fetchone():
        raise StoreError(f"The store has no run {run}. See `polyfuse results`.")
