"""Turns what a user asks of `results` into SQL. Nothing here imports numpy or a plugin."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from polyfuse.core.errors import UsageError, suggestion
from polyfuse.core.syntax import Choice, parse_choice, parse_pair
from polyfuse.storage.names import find_versions, require_run
from polyfuse.storage.values import from_json, typed

_HIGHER_IS_BETTER = ("accuracy", "identification", "reliability", "oracle", "gain")
_LOWER_IS_BETTER = ("substitution", "rejection", "false_accept", "false_reject", "eer")
#: Each figure that can be sorted or tested, and the order that puts the best first.
_ORDER = {
    **{m + end: "desc" for m in _HIGHER_IS_BETTER for end in ("", "_low", "_high")},
    **{m + end: "asc" for m in _LOWER_IS_BETTER for end in ("", "_low", "_high")},
    **{"min_dcf": "asc", "dcf": "asc", "cllr": "asc", "samples": "desc"},
}
_TEST = re.compile(r"\s*+([\w-]++)\s*+([<>!]=|[<>=])\s*+([-+]?(?:\d++\.?\d*+|\.\d++))\s*+")
_CHOICES = {"kind": ("member", "fusion"), "split": ("tune", "test", "strangers")}


@dataclass(frozen=True)
class Filters:
    """See `polyfuse.list_results`."""

    run: int | None = None
    model: str | None = None
    split: str | None = None
    dataset: str | None = None
    pair: str | None = None
    combiner: str | None = None
    kind: str | None = None
    where: Sequence[str] = ()
    sort: str | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        for name, known in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *known):
                raise UsageError(f"There is no {name} '{given}'. {suggestion(given, known)}")
        if self.limit is not None and not 1 <= self.limit < 2**62:
            raise UsageError("--limit must be at least 1, and a count of results.")

    @property
    def is_reversed(self) -> bool:
        """Whether rows come newest first, so that the limit keeps those."""
        return self.limit is not None and self.sort is None

    def sql(self, connection: sqlite3.Connection) -> tuple[str, list[Any]]:
        """Return what follows `from results`, with its parameters."""
        tests = list(self._tests(connection))
        order = "result desc" if self.is_reversed else "result"
        if self.sort is not None:
            metric = _metric(self.sort)  # SQLite has `nulls last` only from 3.30.
            order = f"{metric} is null, {metric} {_ORDER[metric]}, result desc"
        where = " and ".join(["true", *(test for test, _ in tests)])
        values = [*(value for _, value in tests), int(self.limit or -1)]
        return f"where {where} order by {order} limit ?", values

    def _tests(self, connection: sqlite3.Connection) -> Iterator[tuple[str, Any]]:
        if self.run is not None:
            require_run(connection, self.run)
            yield "run = ?", int(self.run)
        if self.model is not None:
            ids = json.dumps([ref.id for ref in find_versions(connection, self.model)])
            yield f"run in (select id from run where {_among('model_id')})", ids
        if self.dataset is not None:
            yield _among("dataset"), json.dumps(_datasets(connection, self.dataset))
        if self.pair is not None:
            yield _among("correspondency"), json.dumps(_holding(connection, self.pair))
        if self.combiner is not None:
            systems = json.dumps(_combiners(connection, self.combiner))
            yield f"kind = 'fusion' and {_among('system')}", systems
        # The + keeps SQLite from an index that would select half the table.
        yield from ((f"+{name} = ?", value) for name in _CHOICES if (value := getattr(self, name)))
        yield from ((f"{name} {sign} ?", n) for name, sign, n in map(_parsed_test, self.where))


def metrics_named(sort: str | None, where: Sequence[str]) -> list[str]:
    """Return the columns that a user sorted by or tested."""
    return [*([_metric(sort)] if sort else []), *(_parsed_test(text)[0] for text in where)]


def _metric(text: str) -> str:
    """Return the column that a user means."""
    if (name := text.lower().replace("-", "_")) not in _ORDER:
        plain = (each for each in _ORDER if not each.endswith(("_low", "_high")))
        raise UsageError(f"There is no metric '{text}'. {suggestion(name, plain)}")
    return name


def _among(column: str) -> str:
    return f"{column} in (select value from json_each(?))"


def _parsed_test(text: str) -> tuple[str, str, float]:
    if not (match := _TEST.fullmatch(text)):
        raise UsageError(f"Cannot read --where '{text}'. Write a test such as 'accuracy>=90'.")
    return _metric(match[1]), match[2], float(match[3])


def _datasets(connection: sqlite3.Connection, wanted: str) -> list[str]:
    """Find the same place, or paths that have these whole parts in them."""
    parts = PurePath(wanted).parts
    place = os.path.abspath(wanted)  # noqa: PTH100

    def matches(source: str) -> bool:
        own = PurePath(source).parts
        inside = any(own[at : at + len(parts)] == parts for at in range(len(own)))
        return (inside and bool(parts)) or os.path.abspath(source) == place  # noqa: PTH100

    sources = connection.execute("select distinct source from dataset").fetchall()
    return [source for [source] in typed(sources, list[tuple[str]]) if matches(source)]


def _holding(connection: sqlite3.Connection, text: str) -> list[str]:
    """Find the correspondencies with a pair, or with a classifier or a feature on its own."""
    wanted = _parsed(text)
    if not wanted and "(" in text:
        parse_pair(text)  # Says what is wrong with it.

    def matches(pair: str, result: int) -> bool:
        own = _parsed(pair)
        if len(wanted) == len(own) == 2:
            return all(_is(connection, result, *both) for both in zip(wanted, own, strict=True))
        is_half = len(wanted) == 1 and any(_is(connection, result, wanted[0], o) for o in own)
        return is_half or pair == text  # The members of `fuse` are files.

    rows = connection.execute("select correspondency, min(id) from result group by 1").fetchall()
    return [
        name
        for name, result in typed(rows, list[tuple[str, int]])
        if any(matches(pair, result) for pair in name.split(" + "))
    ]


def _combiners(connection: sqlite3.Connection, text: str) -> list[str]:
    wanted = parse_choice(text)
    rows = connection.execute("select system, min(id) from result where kind = 'fusion' group by 1")
    return [
        name
        for name, result in typed(rows.fetchall(), list[tuple[str, int]])
        if any(_is(connection, result, wanted, own) for own in _parsed(name))
    ]


@lru_cache(maxsize=4096)
def _parsed(text: str) -> tuple[Choice, ...]:
    for parse in (parse_pair, lambda whole: (parse_choice(whole),)):
        try:
            return parse(text)
        except (UsageError, RecursionError):
            continue
    return ()


def _is(connection: sqlite3.Connection, result: int, wanted: Choice, own: Choice) -> bool:
    """Say whether a part has the name, and every setting, that was asked for."""
    if wanted.name != own.name:
        return False
    settings = dict(own.settings)
    if wanted.settings.keys() - settings.keys():
        # A name leaves out the settings that were default. The run has them all.
        query = "select settings from runs join results using (run) where result = ?"
        for [text] in connection.execute(query, [result]):
            parts = typed(from_json(text), dict[str, Any]).get("parts", {})
            settings |= typed(parts, dict[str, dict[str, Any]]).get(str(own), {})
    return all(key in settings and settings[key] == value for key, value in wanted.settings.items())
