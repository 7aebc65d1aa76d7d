"""How each version of a model was made. Nothing here imports numpy or a plugin."""

import shlex
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from polyfuse.storage.database import Store
from polyfuse.storage.names import ModelRef, find_versions
from polyfuse.storage.queries import ModelInfo, dicts
from polyfuse.storage.values import from_json, typed

_MAKERS = (["polyfuse", "train"], ["polyfuse", "search"], ["polyfuse", "fuse"])


@dataclass(frozen=True)
class DataUsed:
    split: str
    dataset: str
    fingerprint: str
    #: Recordings, stretches of them, or rows; none for `fuse`.
    samples: int
    classes: int


@dataclass(frozen=True)
class MemberInfo:
    pair: str
    threshold: float
    settings: dict[str, Any]


@dataclass(frozen=True)
class Provenance(ModelInfo):
    """A version of a model, and all that is known of its making."""

    run: int | None
    #: `train`, `search`, `enroll` or `fuse`.
    made_by: str | None
    #: The version that a speaker was enrolled into, and the model's name in the file it came in.
    parent: str | None
    imported_from: str | None
    #: The commands that make it again, in order.
    commands: list[str]
    seed: int | None
    packages: dict[str, str]
    data: list[DataUsed]
    members: list[MemberInfo]
    labels: list[str]


def read_provenance(store: Store, name: str) -> list[Provenance]:
    with store.browsing() as connection:
        return [_provenance(connection, ref) for ref in find_versions(connection, name)]


def safe_command(text: object) -> str:
    """Quote a stored command afresh. People paste it, and someone else may have written it."""
    with suppress(ValueError):
        if isinstance(text, str) and (words := shlex.split(text))[:2] in _MAKERS:
            return shlex.join(words)
    return "polyfuse train ..."


def _provenance(connection: sqlite3.Connection, ref: ModelRef) -> Provenance:
    query = """
        select models.*, command as made_by, seed, ifnull(settings, '{}') as settings,
            ifnull(packages, '{}') as packages
        from models left join run on run.id = models.run where name = ? and version = ?
    """
    row = dicts(connection.execute(query, [ref.name, ref.version]))[0]
    settings = typed(from_json(row["settings"]), dict[str, Any])
    data = _data(connection, row["run"])
    members = _members(connection, ref)
    labels = connection.execute("select name from model_class where model_id = ?", [ref.id])
    row |= {
        "parent": settings.get("enrolled_into"),
        "imported_from": settings.get("imported_from"),
        "commands": [safe_command(settings.get("command")), *_enrolments(connection, ref, data)],
        "packages": from_json(row["packages"]),
        "data": data,
        "members": members,
        "labels": [label for [label] in labels],
    }
    return typed(row, Provenance)


def _data(connection: sqlite3.Connection, run: int | None) -> list[dict[str, Any]]:
    query = """
        select id, split, source as dataset, fingerprint, count(label) as samples,
            count(distinct label) as classes
        from dataset left join recording on recording.dataset_id = dataset.id
        where run_id = ? group by id order by id
    """
    return dicts(connection.execute(query, [run]))


def _members(connection: sqlite3.Connection, ref: ModelRef) -> list[dict[str, Any]]:
    query = "select pair, threshold, settings from member where model_id = ? order by position"
    rows = dicts(connection.execute(query, [ref.id]))
    return [row | {"settings": from_json(row["settings"])} for row in rows]


def _enrolments(
    connection: sqlite3.Connection, ref: ModelRef, data: list[dict[str, Any]]
) -> list[str]:
    """Write them from the recordings, so that forgetting a speaker leaves no command behind."""
    commands = []
    for at, used in enumerate(each for each in data if each["split"] == "train"):
        if used["samples"] and (at or used["dataset"] == "enroll"):
            query = "select label, path from recording where dataset_id = ? order by position"
            rows = connection.execute(query, [used["id"]]).fetchall()
            files = dict.fromkeys(path for _, path in rows)
            sources = files if used["dataset"] == "enroll" else [used["dataset"]]
            words = [str(word) for word in (ref.name, rows[0][0], *sources)]
            dashes = ["--"] * any(word.startswith("-") for word in words)
            commands.append(shlex.join(["polyfuse", "enroll", *dashes, *words]))
    return commands
