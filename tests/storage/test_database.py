import subprocess
import sys

import numpy as np
import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import polyfuse
from polyfuse import StoreError
from polyfuse.storage import formats, schema
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store, driver, migrate
from polyfuse.storage.state import pack, unpack
from tests.helpers import ROOT
from tests.storage.stores import execute


def test_the_migrations_build_the_declared_schema():
    with Store().writing() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    scripts = ScriptDirectory(ROOT / "polyfuse" / "storage" / "migrations")
    assert scripts.get_current_head() == formats.REVISION
    assert {*schema.metadata.tables, "alembic_version"} == set(formats.TABLES)


def test_the_views_are_those_that_the_format_records():
    with sqlalchemy.create_engine("sqlite://").begin() as connection:
        migrate(connection)
        found = formats.definitions(driver(connection))
    assert {name for name, sql in found if sql.startswith("CREATE VIEW")} == set(formats.VIEWS)
    assert formats.views_digest(found) == formats.VIEWS_DIGEST


def test_a_new_store_is_one_private_file(store, trained_store):
    assert trained_store.stat().st_mode & 0o077 == 0
    assert execute(store, "pragma journal_mode") == [("delete",)]


def test_a_failed_first_write_leaves_nothing():
    with pytest.raises(ZeroDivisionError), Store().writing():
        raise ZeroDivisionError
    assert execute("polyfuse.db", "select * from sqlite_master") == []


def test_reading_never_creates_a_store(tmp_path):
    with pytest.raises(StoreError, match="no store"):
        polyfuse.list_models()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["text", "database"])
def test_someone_elses_file_is_left_alone(tmp_path, voices, kind):
    path = tmp_path / "polyfuse.db"
    if kind == "text":
        path.write_text("notes " * 100)
    else:
        execute(path, "create table mine (x)")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="not a polyfuse store"):
        polyfuse.train(voices / "train", name="m")
    assert path.read_bytes() == before


def test_a_newer_store_is_refused(store):
    execute(store, "update alembic_version set version_num = '9999'")
    with pytest.raises(StoreError, match="newer polyfuse"):
        polyfuse.list_models()


def test_a_damaged_model_is_named(store, voices):
    execute(store, "update model_chunk set data = substr(data, 1, 500)")
    with pytest.raises(StoreError, match="m@1 is damaged"):
        polyfuse.identify("m", voices / "test")


INCREMENT = """
from polyfuse.storage.database import Store
for _ in range(50):
    with Store().writing() as connection:
        seed = connection.exec_driver_sql("select seed from run").scalar()
        connection.exec_driver_sql("update run set seed = ?", (seed + 1,))
"""


def test_writers_in_several_processes_lose_no_update(store):
    writers = [subprocess.Popen([sys.executable, "-c", INCREMENT]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert execute(store, "select seed from run") == [(200,)]


def test_large_values_are_chunked_and_come_back_whole():
    values, cache = np.arange(1_200_000), Cache(Store())
    cache.put("opinions", ["a"], "key", values)
    np.testing.assert_array_equal(cache.get(["key", "other"])["key"], values)
    assert execute("polyfuse.db", "select count(*) from cache_chunk") == [(3,)]


def test_state_holds_json_and_arrays():
    state = unpack(pack({"a": [np.eye(2, dtype="f")[:, ::-1], None, np.float32(2)], "b": "é"}))
    assert (state["a"][0].dtype, state["a"][0].tolist()) == ("f", [[0, 1], [1, 0]])
    assert (state["a"][1:], state["b"]) == ([None, 2], "é")


@pytest.mark.parametrize("value", [np.array([print]), {1: 2}, {"a": {print}}])
def test_state_that_would_need_pickle_or_change_is_refused(value):
    with pytest.raises(TypeError):
        pack(value)
