"""Runs a user's SQL, which can only read, and only within limits of time and memory."""

import logging
import marshal
import sqlite3
import sys
from itertools import chain, count
from pathlib import Path

from polyfuse.core.errors import PolyfuseError, StoreError, UsageError
from polyfuse.storage import query_advice
from polyfuse.storage.database import Store
from polyfuse.storage.queries import Rows

log = logging.getLogger(__name__)

#: The memory for a query's work, and as much again for its answer.
MOST_BYTES = 10**9


def run_query(store: Store, sql: str, seconds: float) -> Rows:
    import subprocess  # Listings are spared the import.

    with store.browsing() as connection:
        if store.copy and not hasattr(connection, "serialize"):
            raise StoreError(
                f"The store {store.path} is read-only and of an older format, which `query` can "
                f"read only with SQLite 3.36 or later. Query a writable copy."
            )
        source = connection.serialize() if store.copy else store.address
    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("query_process.py"))]
    request = marshal.dumps((source, str(sql), float(seconds), MOST_BYTES))
    try:
        done = subprocess.run(program, input=request, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise UsageError(
            f"The query took over {seconds:g} s. Narrow it, or raise --timeout."
        ) from None
    if done.returncode:
        raise UsageError(f"The query was stopped, with status {done.returncode}. Narrow it.")
    columns, rows = marshal.loads(done.stdout)
    if isinstance(columns, int):
        raise _explained(store, str(sql), columns, rows.rstrip("."))
    if not columns:
        raise UsageError("The query is empty. Try: select * from results")
    for advice in query_advice.on_internal_tables(str(sql)):
        log.warning("%s", advice)
    return Rows(_distinct(columns), rows)


def _explained(store: Store, sql: str, code: int, cause: str) -> PolyfuseError:
    if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY):
        return UsageError("Queries can only read. Write one SELECT statement.")
    if code in (sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_TOOBIG):
        return UsageError(f"The query needs over {MOST_BYTES / 1e6:,.0f} MB. Narrow it.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        return StoreError(f"The store {store.path} cannot be read ({cause}). Check the file.")
    return UsageError(f"The query failed: {cause}. {query_advice.on_failure(store, sql, cause)}")


def _distinct(names: list[str]) -> list[str]:
    """Number repeated column names, which would hide each other as JSON keys."""
    distinct: dict[str, None] = {}
    for name in names:
        spellings = chain([name], (f"{name}:{number}" for number in count(1)))
        distinct[next(each for each in spellings if each not in distinct)] = None
    return list(distinct)
