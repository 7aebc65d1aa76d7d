import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from polyfuse.storage.formats import REVISION
from tests.storage.freeze import FROZEN, INPUTS

VOICE = INPUTS / "voice.wav"


def thawed(revision=REVISION, path="polyfuse.db"):
    """Copy a frozen store, by default to where commands look for one."""
    return Path(shutil.copyfile(FROZEN / f"{revision}.db", path)).absolute()


def execute(path, sql, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql, values).fetchall()


def one_line(done):
    [line] = done.stderr.splitlines()
    return line
