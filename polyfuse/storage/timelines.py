"""Who speaks when, as rows. Each recording's are written whole, so a folder can resume."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import delete, select

from polyfuse.storage import schema
from polyfuse.storage.database import Store
from polyfuse.storage.names import ModelRef
from polyfuse.storage.values import typed


@dataclass(frozen=True)
class Turn:
    """A stretch of one voice, in seconds. A recording with none gets one turn with no times."""

    sample: str
    start: float | None
    end: float | None
    label: str | None
    reason: Literal["unknown", "no-speech", "unreadable"] | None
    #: Why the recording is unreadable.
    error: str | None = None


def read_keys(store: Store, ref: ModelRef) -> dict[str, str]:
    """Return the hash of what shaped each stored timeline, by sample."""
    query = select(schema.timeline.c.sample, schema.timeline.c.key).filter_by(model_id=ref.id)
    with store.reading() as connection:
        return {sample: key for sample, key in connection.execute(query)}  # noqa: C416


def read_turns(store: Store, ref: ModelRef, sample: str) -> list[Turn]:
    rows = schema.turn.c
    query = select(rows.start, rows.end, rows.label, rows.reason).join(schema.timeline)
    query = query.filter_by(model_id=ref.id, sample=sample).order_by(rows.position)
    with store.reading_unchanged() as connection:
        return typed([vars(Turn(sample, *row)) for row in connection.execute(query)], list[Turn])


def save_turns(store: Store, ref: ModelRef, key: str, turns: Sequence[Turn]) -> None:
    """Replace a recording's timeline."""
    owner = {"model_id": ref.id, "sample": turns[0].sample}
    with store.writing() as connection:
        connection.execute(delete(schema.timeline).filter_by(**owner))
        timeline = connection.execute(schema.timeline.insert(), {**owner, "key": key}).lastrowid
        rows = [{"timeline_id": timeline, "position": at, **vars(t)} for at, t in enumerate(turns)]
        connection.execute(schema.turn.insert(), rows)
