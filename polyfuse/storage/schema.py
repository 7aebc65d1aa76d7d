"""The store's tables. Users query the views, which the migrations define."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _position() -> Column[int]:
    return Column("position", Integer, primary_key=True, autoincrement=False)


def _owner(table: str, **options: Any) -> Column[int]:
    return Column(f"{table}_id", ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _figures(*names: str) -> list[Column[Any]]:
    """Columns for figures, and for the ends of their intervals."""
    return _optional(Float, *(name + end for name in names for end in ("", "_low", "_high")))


def _rates() -> list[Column[Any]]:
    return _figures("identification", "substitution", "rejection", "reliability")


def _chunks(owner: str) -> Table:
    columns = [_owner(owner, primary_key=True), _position(), *_required(LargeBinary, "data")]
    return Table(f"{owner}_chunk", metadata, *columns)


model = Table(
    "model",
    metadata,
    _id(),
    *_required(Text, "name", "kind", "created", "combiner", "correspondency"),
    *_required(Integer, "version", "classes"),
    Column("threshold", Float),
    Column("normalisation", Text),
    UniqueConstraint("name", "version"),
)
model_chunk = _chunks("model")

# So that neither an id nor a version is used twice. A name may be a person's, so it is hashed.
deleted_model = Table(
    "deleted_model",
    metadata,
    _id(),
    *_required(Text, "name_digest"),
    *_required(Integer, "version"),
)

model_class = Table(
    "model_class",
    metadata,
    _owner("model", primary_key=True),
    Column("name", Text, primary_key=True),
)

member = Table(
    "member",
    metadata,
    _owner("model", primary_key=True),
    _position(),
    *_required(Text, "pair", "classifier", "feature"),
    *_required(JSON, "settings"),
    *_required(Float, "threshold"),
)

# Work that can be done again: trained members, opinions, segments and summaries of features.
cache = Table(
    "cache",
    metadata,
    _id(),
    Column("key", Text, nullable=False, unique=True),
    *_required(Text, "kind"),
    *_required(JSON, "classes"),
)
cache_chunk = _chunks("cache")

run = Table(
    "run",
    metadata,
    _id(),
    _owner("model", index=True),
    *_required(Text, "command", "created"),
    *_required(JSON, "settings", "packages"),
    Column("recipe", Text),
    Column("seed", Integer),
    sqlite_autoincrement=True,
)

label = Table(
    "label", metadata, _owner("run", primary_key=True), _position(), *_required(Text, "name")
)

dataset = Table(
    "dataset",
    metadata,
    _id(),
    _owner("run", nullable=False, index=True),
    *_required(Text, "split", "source", "fingerprint"),
    Column("unit", Text),
)

recording = Table(
    "recording",
    metadata,
    _owner("dataset", primary_key=True),
    _position(),
    *_required(Text, "path", "label", "session", "digest"),
    *_required(Float, "start"),
    Column("end", Float),
    Column("channel", Integer),
    Column("content", Text, nullable=False, server_default=""),
)

# What was decided on: a recording, or a clip or segment that starts in one.
unit = Table(
    "unit",
    metadata,
    _owner("dataset", primary_key=True),
    _position(),
    *_required(Integer, "recording"),
    *_required(Float, "start"),
    sqlite_with_rowid=False,
)

result = Table(
    "result",
    metadata,
    _id(),
    _owner("dataset", nullable=False, index=True),
    *_required(Text, "system", "kind", "correspondency"),
    Index("ix_result_correspondency", "correspondency"),
    Index("ix_result_system", "kind", "system"),
    *_optional(Text, "title", "normalisation", "rival"),
    *_rates(),
    *_figures("accuracy", "false_accept", "false_reject", "eer", "oracle", "gain"),
    *_optional(Float, "threshold", "min_dcf", "dcf", "cllr"),
    Column("curve", JSON(none_as_null=True)),
    *_required(Integer, "samples"),
)

sweep = Table(
    "sweep",
    metadata,
    _owner("result", primary_key=True),
    Column("threshold", Float, primary_key=True),
    *_rates(),
)

decision = Table(
    "decision",
    metadata,
    _owner("result", primary_key=True),
    _position(),
    *_required(Integer, "best"),
    *_required(Float, "support"),
    *_required(Integer, "reason"),
    sqlite_with_rowid=False,
)

contribution = Table(
    "contribution",
    metadata,
    _owner("result", primary_key=True),
    Column("member", Text, primary_key=True),
    *_figures("contribution"),
    *_required(Boolean, "refitted"),
)

agreement = Table(
    "agreement",
    metadata,
    _owner("dataset", primary_key=True),
    Column("member", Text, primary_key=True),
    Column("other", Text, primary_key=True),
    *_figures("agreement", "double_fault"),
)

# Each two results of a dataset, once. They are deleted together, so one foreign key is enough.
difference = Table(
    "difference",
    metadata,
    _owner("result", primary_key=True),
    Column("rival_id", Integer, primary_key=True),
    Column("metric", Text, primary_key=True),
    *_optional(Float, "difference", "low", "high"),
    sqlite_with_rowid=False,
)

# What a search tried.
candidate = Table(
    "candidate",
    metadata,
    _owner("run", primary_key=True),
    _position(),
    *_required(Text, "correspondency", "combiner"),
    *_required(Integer, "members"),
    *_figures("error"),
    *_required(Float, "loss", "cost"),
    *_required(Boolean, "efficient", "chosen"),
)

timeline = Table(
    "timeline",
    metadata,
    _id(),
    _owner("model", nullable=False),
    *_required(Text, "sample", "key"),
    UniqueConstraint("model_id", "sample"),
)

turn = Table(
    "turn",
    metadata,
    _owner("timeline", primary_key=True),
    _position(),
    *_optional(Float, "start", "end"),
    *_optional(Text, "label", "reason"),
)
