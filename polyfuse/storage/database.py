"""Opens the store: transactions, waiting for other processes, and errors in plain words."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy
from sqlalchemy import Connection

from polyfuse.core.errors import StoreError
from polyfuse.storage.schema import REVISION

log = logging.getLogger(__name__)

_APPLICATION_ID = int.from_bytes(b"plyf")
_BUSY_MS = 600_000

_REMEDIES = {
    sqlite3.SQLITE_NOTADB: "is not a polyfuse store. Choose another path with --store",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore it from a backup",
    sqlite3.SQLITE_READONLY: "is read-only. Make it writable, or work on a copy",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Free some space and try again",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the path and its permissions",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check the disk and its free space",
    sqlite3.SQLITE_BUSY: "stayed locked by another program. Close that program and try again",
}


class Store:
    """One SQLite file. It is created by the first write, and never by reading."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("POLYFUSE_STORE") or "polyfuse.db")
        self._engine = sqlalchemy.create_engine(
            "sqlite://", creator=self._connect, poolclass=sqlalchemy.NullPool
        )

    def exists(self) -> bool:
        """Say whether anything was ever stored. A file of another kind is an error."""
        if not self.path.exists():
            return False
        with self._transaction("DEFERRED") as connection:
            return self._revision(connection) is not None

    def require_writable(self) -> None:
        """Fail before long work whose result could not be kept."""
        self.exists()
        if not self.path.parent.is_dir():
            raise StoreError(f"The folder of the store {self.path} does not exist. Create it.")
        if not all(os.access(p, os.W_OK) for p in (self.path.parent, self.path) if p.exists()):
            raise self._error(sqlite3.SQLITE_READONLY)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Give a consistent view. Fetch everything before leaving, and print afterwards."""
        if not self.exists():
            raise StoreError(
                f"There is no store at {self.path}. Run `polyfuse train` first, or give --store."
            )
        with self._transaction("DEFERRED") as connection:
            if self._revision(connection) == REVISION:
                yield connection
                return
        with self.writing() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Give a transaction that is kept whole or not at all. Compute before entering."""
        if not self.path.exists():
            self._create_file()
        with self._transaction("IMMEDIATE") as connection:
            if self._revision(connection) != REVISION:
                _migrate(connection)
            yield connection

    def compact(self) -> None:
        """Give the space of deleted rows back to the disk."""
        with self._translated_errors(), closing(self._connect()) as connection:
            connection.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")
            connection.execute("VACUUM")

    def _create_file(self) -> None:
        try:
            self.path.touch(mode=0o600)  # Voiceprints are personal data.
        except OSError as error:
            raise StoreError(f"Cannot create the store {self.path}: {error.strerror}.") from None

    def _connect(self) -> sqlite3.Connection:
        # mode=rw never creates the file, and falls back to reading when it is write-protected.
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, uri=True, isolation_level=None, timeout=1)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # What is deleted leaves no bytes behind.
        connection.execute("PRAGMA trusted_schema = OFF")
        return connection

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[Connection]:
        with self._translated_errors(), self._engine.connect() as connection, connection.begin():
            self._lock(driver(connection), mode)
            yield connection

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlalchemy.exc.DBAPIError, sqlite3.Error) as error:
            code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF
            if code not in _REMEDIES:
                raise
            raise self._error(code) from None

    def _lock(self, connection: sqlite3.Connection, mode: str) -> None:
        # Short waits in a loop, since Ctrl-C cannot interrupt SQLite's own waiting.
        waits = 0
        while not _try_to_begin(connection, mode):
            waits += 1
            if waits == 2:
                log.warning("Waiting for another program to finish with %s.", self.path)
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")

    def _revision(self, connection: Connection) -> str | None:
        execute = connection.exec_driver_sql
        if not execute("select count(*) from sqlite_master").scalar():
            return None
        if execute("PRAGMA application_id").scalar() != _APPLICATION_ID:
            raise self._error(sqlite3.SQLITE_NOTADB)
        revision = str(execute("select version_num from alembic_version").scalar())
        if revision > REVISION:
            raise StoreError(
                f"The store {self.path} has format {revision}, from a newer polyfuse; this one "
                f"reads up to {REVISION}. Upgrade polyfuse."
            )
        return revision

    def _error(self, code: int) -> StoreError:
        return StoreError(f"The store {self.path} {_REMEDIES[code]}.")


def driver(connection: Connection) -> sqlite3.Connection:
    """Return the sqlite3 connection under SQLAlchemy's."""
    raw = connection.connection.driver_connection
    assert isinstance(raw, sqlite3.Connection)
    return raw


def _try_to_begin(connection: sqlite3.Connection, mode: str) -> bool:
    try:
        connection.execute(f"BEGIN {mode}")
        connection.execute("PRAGMA schema_version")  # A reader takes its lock at the first read.
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        connection.rollback()
        return False
    return True


def _migrate(connection: Connection) -> None:
    from alembic import command, config  # Slow to import, and seldom needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "polyfuse.storage:migrations")
    connection.exec_driver_sql(f"PRAGMA application_id = {_APPLICATION_ID}")
    command.upgrade(settings, REVISION)
