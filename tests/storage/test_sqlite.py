import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

import polyfuse
from polyfuse import StoreError
from polyfuse.storage.formats import VIEWS
from polyfuse.storage.sqlite import file_uri, require_usable_sqlite
from tests.storage.stores import execute, thawed


def test_the_views_call_only_functions_that_old_sqlite_has():
    called = set()

    def note(action, _, name, *__):
        if action == sqlite3.SQLITE_FUNCTION:
            called.add(name)
        return sqlite3.SQLITE_OK

    store = thawed("0002")
    polyfuse.list_models()
    with closing(sqlite3.connect(store)) as connection:
        connection.set_authorizer(note)
        for view in VIEWS:
            connection.execute(f"select * from {view}")
    assert called == {"min"}


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 32), reason="The old views need 3.32")
def test_the_rewritten_views_give_what_they_gave():
    store = thawed("0002")
    for metric in ("accuracy", "eer"):
        for rival, (low, high) in enumerate([(1, 2), (-2, -1), (-1, 1), (0, 0), (None, None)], 2):
            row = rival, metric, low, high
            execute(store, "replace into difference values (1, ?, ?, 0, ?, ?)", *row)

    def answers():
        queries = (f"select * from {view}" for view in ("agreements", "differences"))
        return [sorted(execute(store, query), key=str) for query in queries]

    before = answers()
    polyfuse.list_models()
    assert all(before)
    assert answers() == before


def test_too_old_a_sqlite_is_refused_by_name(monkeypatch):
    thawed("0002")
    require_usable_sqlite.cache_clear()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.7.17")
    with pytest.raises(StoreError, match=r"needs SQLite 3\.26 or later.* has 3\.7\.17\."):
        polyfuse.list_models()


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\data\a#.db"), "file:///C:/data/a%23.db"),
        (PurePosixPath("/data/a?.db"), "file:///data/a%3F.db"),
    ],
)
def test_a_uri_never_has_a_host(path, uri):
    assert file_uri(path) == uri


def test_sqlite_opens_the_uri_of_a_network_path():
    # To POSIX, //tmp/folder is /tmp/folder, so the first folder can play the server.
    store = thawed("0002")
    uri = file_uri(PureWindowsPath(f"/{store}"))
    with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as connection:
        assert connection.execute("select * from alembic_version").fetchall() == [("0002",)]
