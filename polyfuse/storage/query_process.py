"""Runs one of a user's queries. This file is a program of its own, and imports no polyfuse.

Only a process can be stopped in the middle of any SQL function, and SQLite's limit on memory holds
for a whole process, for good.
"""

import faulthandler
import marshal
import sqlite3
import sys
from typing import Any

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def _allow_reading(action: int, table: str | None, name: str | None, *_: str | None) -> int:
    # json_each and its like declare themselves by an update that SQLite never carries out.
    is_declaring = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    is_native = action == sqlite3.SQLITE_FUNCTION and name in ("load_extension", "fts3_tokenizer")
    allowed = (action in _READING or is_declaring) and not is_native
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _answer(source: str | bytes, sql: str, seconds: float, most_bytes: int) -> tuple[Any, ...]:
    is_image = isinstance(source, bytes)
    connection = sqlite3.connect(":memory:" if is_image else source, uri=True, timeout=seconds)
    if isinstance(source, bytes):
        connection.deserialize(source)
    connection.executescript(f"""
        PRAGMA hard_heap_limit = {most_bytes + len(source)};
        PRAGMA temp_store = MEMORY;
        PRAGMA trusted_schema = OFF;
        PRAGMA query_only = ON;
    """)
    connection.set_authorizer(_allow_reading)
    connection.text_factory = lambda data: data.decode(errors="backslashreplace")
    cursor = connection.execute(sql)
    rows = []
    size = 0
    for row in cursor:
        rows.append(row)
        size += sum(map(sys.getsizeof, row), sys.getsizeof(row))
        if size > most_bytes:
            raise MemoryError
    return [entry[0] for entry in cursor.description or ()], rows


def main() -> None:
    """Read the arguments of `_answer`, and write its answer, or an error's code and text."""
    source, sql, seconds, most_bytes = marshal.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds + 1, exit=True)  # In case our parent is killed.
    try:
        answer = _answer(source, sql, seconds, most_bytes)
    except MemoryError:
        answer = sqlite3.SQLITE_NOMEM, ""
    except (sqlite3.Error, ValueError) as error:
        answer = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF, str(error)
    sys.stdout.buffer.write(marshal.dumps(answer))


if __name__ == "__main__":
    main()
