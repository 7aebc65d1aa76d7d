"""What the store needs of the SQLite that Python was built with."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import PurePath

from polyfuse.core.errors import StoreError

_OLDEST = (3, 26)


@cache
def require_usable_sqlite() -> None:
    """Refuse by name, since a statement that SQLite does not know would look like damage."""
    if sqlite3.sqlite_version_info < _OLDEST or not _has_json():
        raise StoreError(
            f"polyfuse needs SQLite {_OLDEST[0]}.{_OLDEST[1]} or later, with its JSON functions, "
            f"and this Python has {sqlite3.sqlite_version}{'' if _has_json() else ' without them'}"
            ". Upgrade SQLite, or use another build of Python."
        )


def file_uri(path: PurePath) -> str:
    r"""Return the URI by which SQLite opens an absolute path.

    SQLite refuses a host, so the server of `\\server\share` goes into the URI's path.
    """
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


def _has_json() -> bool:
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("select value from json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True
