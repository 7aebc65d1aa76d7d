"""What a store of the current format holds, and what no store of ours would.

A store may come from someone else, and SQLite runs whatever SQL a file's schema holds.
"""

import hashlib
import re
import sqlite3
from collections.abc import Collection

#: The newest migration.
REVISION = "0003"
FIRST_REVISION = "0001"

TABLES = (
    *("agreement", "alembic_version", "cache", "cache_chunk", "candidate", "contribution"),
    *("dataset", "decision", "deleted_model", "difference", "label", "member", "model"),
    *("model_chunk", "model_class", "recording", "result", "run", "sweep", "timeline", "turn"),
    "unit",
)
VIEWS = (
    *("results", "thresholds", "decisions", "differences", "contributions", "agreements"),
    *("candidates", "turns", "models", "classes", "members", "runs", "recordings"),
)
#: What `views_digest` gives once every migration has run.
VIEWS_DIGEST = "9a51b9d6411f1e6d5148c5f95a95ca2c"

_INERT = re.compile("CREATE (TABLE|VIEW|INDEX|UNIQUE INDEX) ")
_COMPUTED_COLUMN = re.compile(r"\bAS\b", re.IGNORECASE)


def definitions(connection: sqlite3.Connection) -> list[tuple[str, str]]:
    """Return the name and the SQL of everything in the schema."""
    query = "select lower(cast(name as text)), cast(sql as text) from sqlite_master"
    return connection.execute(f"{query} where sql is not null").fetchall()


def planted(found: list[tuple[str, str]], tables: Collection[str] = TABLES) -> list[str]:
    """Name triggers, virtual tables, and SQL that stands in for one of our tables.

    Users' own tables, views and indexes do no harm, since only their own queries run them.
    """
    return [
        name
        for name, sql in found
        if not _INERT.match(sql) or (name in tables and _COMPUTED_COLUMN.search(sql))
    ]


def views_digest(found: list[tuple[str, str]]) -> str:
    words = [word for name, sql in sorted(found) if name in VIEWS for word in sql.split(" ")]
    return hashlib.sha256(" ".join(filter(None, words)).encode()).hexdigest()[:32]
