"""Says what a user's SQL should have named: a view, or one of its columns."""

import re
from difflib import get_close_matches

from polyfuse.storage.database import Store
from polyfuse.storage.formats import TABLES, VIEWS

#: The view that shows each internal table's rows.
_VIEW_OF = {
    **{table: f"{table}s" for table in TABLES if f"{table}s" in VIEWS},
    "dataset": "recordings",
    "label": "classes",
    "model_class": "classes",
    "sweep": "thresholds",
    "timeline": "turns",
    "unit": "decisions",
}
_TEXT_OR_COMMENT = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_NAME = r"""\s*+(?:main\.)?["`\[]?(\w++)["`\]]?"""
_ALIAS = r"(?:\s++(?:as\s++)?\w++)?"
_SOURCE_LIST = re.compile(
    rf"(?<!distinct )\b(?:from|join)\b(?=((?:{_NAME}{_ALIAS}\s*+,)*+{_NAME}))"
)
_COMMON_TABLE = re.compile(r"\b(\w++)\s*+(?:\([^()]*+\)\s*+)?as\s*+\(")
_MISSING_COLUMN = re.compile(r"(?:no such column: |cannot join using column )\"?(?:\w+\.)*(\w+)")
_MISSING_TABLE = re.compile(r"no such table: (?:\w+\.)?(\w+)")


def on_internal_tables(sql: str) -> list[str]:
    """Name the view to use for each internal table that a statement reads."""
    return [
        f"The table {name} is internal, and may change. Use the view {_VIEW_OF[name]}."
        for name in _sources(sql)
        if name in _VIEW_OF
    ]


def on_failure(store: Store, sql: str, cause: str) -> str:
    """Say what to write instead, given SQLite's message."""
    every_view = f"The views are {', '.join(VIEWS)}."
    if table := _MISSING_TABLE.match(cause):
        return " ".join([*_guess(table[1], list(VIEWS)), every_view])
    views = [_VIEW_OF.get(name, name) for name in _sources(sql) if name in (*VIEWS, *_VIEW_OF)]
    if not views or not (column := _MISSING_COLUMN.match(cause)):
        return every_view
    columns = {view: _columns(store, view) for view in views}
    guess = _guess(column[1], [name for names in columns.values() for name in names])
    lists = [f"The view {view} has: {', '.join(names)}." for view, names in columns.items()]
    return " ".join([*on_internal_tables(sql), *guess, *lists])


def _sources(sql: str) -> list[str]:
    """Return the tables and views after FROM and JOIN. This only shapes advice, so it is rough."""
    code = _TEXT_OR_COMMENT.sub(" ", sql.lower())
    entries = (entry for found in _SOURCE_LIST.finditer(code) for entry in found[1].split(","))
    names = (re.findall(_NAME, entry)[0] for entry in entries)
    defined = _COMMON_TABLE.findall(code)
    return [name for name in dict.fromkeys(names) if name not in defined]


def _columns(store: Store, view: str) -> list[str]:
    with store.browsing() as connection:
        return [name for _, name, *_ in connection.execute(f"pragma table_info({view})")]


def _guess(name: str, known: list[str]) -> list[str]:
    if name.lower() in known:  # It is spelt right, and was looked for in the wrong place.
        return []
    return [f"Did you mean '{close}'?" for close in get_close_matches(name.lower(), known, n=1)]
