"""What a command has read of a model, so that work on it is not kept once it has changed.

Commands compute outside transactions. Without this, one that was running while a speaker was
forgotten, or a model deleted, would write back what had just been removed.
"""

import sqlite3
from dataclasses import dataclass

from polyfuse.core.errors import StoreError


class OutdatedError(StoreError):
    """Another program changed the model that was built on."""

    @classmethod
    def of(cls, name: str) -> "OutdatedError":
        return cls(f"Another program changed {name} meanwhile. Run the command again.")


@dataclass(frozen=True)
class Premise:
    """A version exists, and nobody has been forgotten under its name."""

    name: str
    model_id: int
    #: Each version's number of classes, by id. Ids are never reused, and only forgetting
    #: changes a number.
    sizes: dict[int, object]

    @classmethod
    def read(cls, connection: sqlite3.Connection, name: str, model_id: int) -> "Premise":
        rows = connection.execute("select id, classes from model where name = ?", [name])
        return cls(name, model_id, dict(rows))

    def require(self, connection: sqlite3.Connection) -> None:
        now = self.read(connection, self.name, self.model_id).sizes
        has_shrunk = any(now.get(version, size) != size for version, size in self.sizes.items())
        if self.model_id not in now or has_shrunk:
            raise OutdatedError.of(self.name)
