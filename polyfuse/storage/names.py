"""Model names: `NAME` for the newest version, and `NAME@2` for one in particular."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from polyfuse.core.errors import StoreError, UsageError, listing, suggestion
from polyfuse.storage import schema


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


def find_model(connection: Connection, text: str) -> ModelRef:
    """Return the version that a name means."""
    return find_versions(connection, text)[-1]


def find_versions(connection: Connection, text: str) -> list[ModelRef]:
    """Return every version of `NAME`, oldest first, or just `NAME@2`."""
    name, at, version = text.partition("@")
    require_valid_name(name)
    table = schema.model.c
    query = select(table.id, table.name, table.version, table.kind).where(table.name == name)
    refs = [ModelRef(*row) for row in connection.execute(query.order_by(table.version))]
    if not refs:
        advice = suggestion(name, connection.scalars(select(table.name).distinct()))
        raise StoreError(f"The store has no model '{name}'. {advice}")
    if not (matches := [ref for ref in refs if not at or str(ref.version) == version]):
        raise StoreError(f"The store has no {text}. Choose from: {listing(map(str, refs[::-1]))}.")
    return matches
