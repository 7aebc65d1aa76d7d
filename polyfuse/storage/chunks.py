"""Keeps long byte strings as rows of bounded size."""

import io

from sqlalchemy import Connection, Table, func, select

from polyfuse.storage.values import TooLargeError

#: The most that a model, or one piece of reusable work, may hold.
MOST_BYTES = 2 * 10**9

_CHUNK = 2**22


def require_within_limit(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLargeError(f"{size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:,.0f} MB")


def write_chunks(connection: Connection, table: Table, owner: int, data: bytes) -> None:
    view = memoryview(data)
    for position, start in enumerate(range(0, len(data), _CHUNK)):
        connection.execute(table.insert().values((owner, position, view[start : start + _CHUNK])))


def read_chunks(connection: Connection, table: Table, owner: int) -> bytes:
    """Raises TooLargeError before reading anything that is past the limit."""
    own = table.c[0] == owner
    size = connection.scalar(select(func.sum(func.length(table.c.data))).where(own))
    require_within_limit(size or 0)
    query = select(table.c.data).where(own, func.typeof(table.c.data) == "blob")
    query = query.order_by(table.c.position)
    data = io.BytesIO()
    data.writelines(connection.scalars(query))  # Joining would hold every chunk at once.
    return data.getvalue()
