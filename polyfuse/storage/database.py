"""Opens the store: transactions, waiting for other processes, and errors in plain words.

SQLAlchemy takes longer to import than a listing takes to run, so it is imported on first use.
"""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from polyfuse.core.errors import StoreError, listing
from polyfuse.storage import formats
from polyfuse.storage.formats import FIRST_REVISION, REVISION
from polyfuse.storage.premises import Premise
from polyfuse.storage.sqlite import file_uri, require_usable_sqlite
from polyfuse.storage.values import BadRowError, from_json

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

log = logging.getLogger(__name__)

_APPLICATION_ID = int.from_bytes(b"plyf")
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")

_REMEDIES = {
    sqlite3.SQLITE_NOTADB: "is not a polyfuse store. Check the path",
    sqlite3.SQLITE_READONLY: "is read-only. Make it and its folder writable, or work on a copy",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Free some space and try again",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the path and its permissions",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check the disk and its free space",
}


class Store:
    """One SQLite file. It is created by the first write, and never by reading.

    A `sealed` file is one that nobody is writing, and is left as it is even if its format is old.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, sealed: bool = False) -> None:
        require_usable_sqlite()
        self.path = Path(path or os.environ.get("POLYFUSE_STORE") or "polyfuse.db")
        self._sealed = sealed
        # mode=rw never creates the file, and falls back to reading when it is write-protected.
        mode = "mode=ro&immutable=1" if sealed else "mode=rw"
        self.address = f"{file_uri(self.path.absolute())}?{mode}"
        #: Keeps alive the upgraded copy, in memory, of an old store that cannot be written.
        self.copy: sqlite3.Connection | None = None
        self._premises: dict[str, Premise] = {}

    def exists(self) -> bool:
        """Say whether anything was ever stored. A file of another kind is an error."""
        return self._current_revision() is not None

    def require_writable(self) -> None:
        """Fail before long work whose result could not be kept."""
        self.exists()
        if not self.path.parent.is_dir():
            raise StoreError(f"The folder of the store {self.path} does not exist. Create it.")
        if not self._is_writable():
            raise self._error(sqlite3.SQLITE_READONLY)

    @contextmanager
    def reading(self, oldest: str = REVISION) -> Iterator["Connection"]:
        """Give a consistent view. Fetch everything before leaving, and print afterwards.

        `oldest` is the first format that has what will be read. Older stores are upgraded.
        """
        self._prepare(oldest)
        with self._transaction("DEFERRED") as connection:
            yield connection

    @contextmanager
    def browsing(self) -> Iterator[sqlite3.Connection]:
        """Like `reading`, without SQLAlchemy."""
        self._prepare(REVISION)
        with self._plain_transaction() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator["Connection"]:
        """Give a transaction that is kept whole or not at all. Compute before entering.

        Raises OutdatedError if a model that was loaded through this object has since changed.
        """
        self._create_file()
        if not self._is_writable():
            raise self._error(sqlite3.SQLITE_READONLY)
        with self._upgraded() as connection:
            self._require_premises(connection)
            yield connection

    @contextmanager
    def reading_unchanged(self) -> Iterator["Connection"]:
        """Like `reading`, but with the check that `writing` makes."""
        with self.reading() as connection:
            self._require_premises(connection)
            yield connection

    def rely_on(self, connection: "Connection", name: str, model_id: int) -> None:
        """Note that later writes build on a version, as this transaction sees it."""
        self._premises[name] = Premise.read(driver(connection), name, model_id)

    def compact(self) -> None:
        """Give the space of deleted rows back to the disk, and leave no copy of them."""
        try:
            with self._translated_errors(), closing(self._connect()) as connection:
                self._patiently(lambda: _unless_busy(connection, "VACUUM"))
        except StoreError as error:
            log.warning("The data is gone, but the file has not shrunk. %s", error)
        with self._translated_errors(), closing(self._connect()) as connection:
            self._patiently(lambda: _empty_log(connection))

    def _require_premises(self, connection: "Connection") -> None:
        for premise in self._premises.values():
            premise.require(driver(connection))

    def _prepare(self, oldest: str) -> None:
        revision = self._current_revision()
        if revision is None:
            raise StoreError(
                f"There is no store at {self.path}. Run `polyfuse train` first, or give --store."
            )
        if revision >= oldest:
            return
        if not self._is_writable():
            self._copy_to_memory()
        with self._upgraded():
            pass

    def _copy_to_memory(self) -> None:
        address = f"file:{os.urandom(8).hex()}?mode=memory&cache=shared"
        copy = sqlite3.connect(address, uri=True)
        with self._plain_transaction() as connection:
            connection.backup(copy)
        self.address = address
        self.copy = copy

    def _is_writable(self) -> bool:
        places = (self.path, self.path.resolve().parent)  # The journal goes beside the file.
        allowed = all(os.access(place, os.W_OK) for place in places if place.exists())
        return allowed and not self._sealed and self.copy is None

    def _create_file(self) -> None:
        try:
            if not self.path.exists():
                self.path.touch(mode=0o600)  # Voiceprints are personal data.
            elif self.path.is_file() and not self.path.stat().st_size:
                self.path.chmod(self.path.stat().st_mode & 0o600)
        except OSError as error:
            raise StoreError(f"Cannot create the store {self.path}: {error.strerror}.") from None

    def _connect(self) -> sqlite3.Connection:
        if not self.path.is_file():
            raise self._error(sqlite3.SQLITE_NOTADB)
        if not self._sealed and _names_another_file(journal := f"{self.path.resolve()}-journal"):
            raise StoreError(f"{journal} was not written by polyfuse. Remove it.")
        connection = sqlite3.connect(self.address, uri=True, isolation_level=None, timeout=0.25)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # What is deleted leaves no bytes behind.
        connection.execute("PRAGMA trusted_schema = OFF")
        return connection

    @cached_property
    def _engine(self) -> "Engine":
        from sqlalchemy import NullPool, create_engine

        return create_engine(
            "sqlite://", creator=self._connect, poolclass=NullPool, json_deserializer=from_json
        )

    @contextmanager
    def _upgraded(self) -> Iterator["Connection"]:
        # With every lock taken at the start, nothing later waits, or fails for being busy.
        with self._transaction("EXCLUSIVE") as connection:
            if self._revision(driver(connection)) != REVISION:
                migrate(connection)
                self._revision(driver(connection))
            yield connection

    @contextmanager
    def _transaction(self, mode: str) -> Iterator["Connection"]:
        with self._translated_errors(), self._engine.connect() as connection, connection.begin():
            self._begin(driver(connection), mode)
            yield connection

    @contextmanager
    def _plain_transaction(self) -> Iterator[sqlite3.Connection]:
        with self._translated_errors(), closing(self._connect()) as connection:
            self._begin(connection, "DEFERRED")
            yield connection

    def _begin(self, connection: sqlite3.Connection, mode: str) -> None:
        # A reader takes its lock at the first read.
        self._patiently(lambda: _unless_busy(connection, f"BEGIN {mode}", "PRAGMA schema_version"))

    def _patiently(self, attempt: Callable[[], bool]) -> None:
        # Short waits in a loop, since Ctrl-C cannot interrupt SQLite's own waiting.
        waits = 0
        while not attempt():
            waits += 1
            if waits == 8:
                log.warning("Waiting for another program to finish with %s.", self.path)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = getattr(error, "orig", error)  # SQLAlchemy wraps sqlite3's errors.
            if not isinstance(cause, sqlite3.DatabaseError | BadRowError | UnicodeDecodeError):
                raise
            exact = getattr(cause, "sqlite_errorcode", 0)
            known = [code for code in (exact, exact & 0xFF) if code in _REMEDIES]
            raise self._error(known[0]) if known else self._damage(str(cause)) from None

    def _current_revision(self) -> str | None:
        if not self.path.exists():
            return None
        with self._plain_transaction() as connection:
            return self._revision(connection)

    def _revision(self, connection: sqlite3.Connection) -> str | None:
        """Return the format, if the store is one that is safe to use."""
        if not (found := formats.definitions(connection)):
            return None
        if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise self._error(sqlite3.SQLITE_NOTADB)
        if "alembic_version" in (planted := formats.planted(found)):
            raise self._damage("its format is unknown")
        [revision] = connection.execute("select min(version_num) from alembic_version").fetchone()
        if not _is_revision(revision):
            raise self._damage("its format is unknown")
        if revision > REVISION:
            raise StoreError(
                f"The store {self.path} has format {revision}, from a newer polyfuse; this one "
                f"reads up to {REVISION}. Upgrade polyfuse."
            )
        if planted:
            raise StoreError(
                f"The store {self.path} holds SQL that polyfuse did not write and will not run: "
                f"{listing(planted)}. Drop it with a SQLite client, or use another copy."
            )
        if revision == REVISION and formats.views_digest(found) != formats.VIEWS_DIGEST:
            raise self._damage("its views were changed")
        return str(revision)

    def _error(self, code: int) -> StoreError:
        return StoreError(f"The store {self.path} {_REMEDIES[code]}.")

    def _damage(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self.path} is damaged ({cause:.200}). Restore it from a backup."
        )


def driver(connection: "Connection | sqlite3.Connection") -> sqlite3.Connection:
    """Return the sqlite3 connection under SQLAlchemy's."""
    if isinstance(connection, sqlite3.Connection):
        return connection
    raw = connection.connection.driver_connection
    assert isinstance(raw, sqlite3.Connection)
    return raw


def migrate(connection: "Connection") -> None:
    from alembic import command, config  # Slow to import, and seldom needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "polyfuse.storage:migrations")
    connection.exec_driver_sql(f"PRAGMA application_id = {_APPLICATION_ID}")
    command.upgrade(settings, REVISION)


def _is_revision(value: object) -> bool:
    is_number = isinstance(value, str) and len(value) == 4 and value.isdigit()
    return is_number and str(value) >= FIRST_REVISION


def _unless_busy(connection: sqlite3.Connection, *statements: str) -> bool:
    try:
        for statement in statements:
            connection.execute(statement)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        connection.rollback()
        return False
    return True


def _empty_log(connection: sqlite3.Connection) -> bool:
    """Empty the write-ahead log, if another client turned it on. Say whether that could be done.

    Until then, deleted pages stay in the store's file, and earlier writes in the log.
    """
    if not _unless_busy(connection, "PRAGMA schema_version"):
        return False
    is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def _names_another_file(journal: str) -> bool:
    """Say whether a journal ends with a super-journal's name, a file that SQLite would delete."""
    with suppress(OSError):
        if Path(journal).is_file():
            with Path(journal).open("rb") as file:
                file.seek(-len(_JOURNAL_MAGIC), os.SEEK_END)
                return file.read() == _JOURNAL_MAGIC
    return False
