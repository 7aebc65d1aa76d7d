"""Keeps long byte strings as rows of bounded size."""

from sqlalchemy import Connection, Table, select

_CHUNK = 2**22


def write_chunks(connection: Connection, table: Table, owner: int, data: bytes) -> None:
    view = memoryview(data)
    for position, start in enumerate(range(0, len(data), _CHUNK)):
        connection.execute(table.insert().values((owner, position, view[start : start + _CHUNK])))


def read_chunks(connection: Connection, table: Table, owner: int) -> bytes:
    query = select(table.c.data).where(table.c[0] == owner).order_by(table.c.position)
    return b"".join(connection.scalars(query))
