"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_VIEWS = {
    "runs": """
        select run.id as run, command, run.created, model.name || '@' || model.version as model,
            recipe, seed, settings, packages
        from run left join model on model.id = run.model_id
    """,
    "models": """
        select name, version, kind, model.created, recipe, classes, combiner, correspondency,
            threshold, normalisation, run.id as run
        from model left join run
            on run.id = (select min(id) from run where run.model_id = model.id)
    """,
    "classes": """
        select model.name || '@' || version as model, model_class.name as label
        from model_class join model on model.id = model_class.model_id
    """,
    "turns": """
        select name || '@' || version as model, sample, start, "end", label, reason
        from turn
        join timeline on timeline.id = turn.timeline_id
        join model on model.id = timeline.model_id
    """,
    "members": """
        select name || '@' || version as model, pair, classifier, feature, member.threshold,
            settings
        from member join model on model.id = member.model_id
    """,
    "recordings": """
        select run_id as run, split, source as dataset, fingerprint, path, label, session, start,
            "end", digest
        from recording join dataset on dataset.id = recording.dataset_id
    """,
    "results": """
        select result.id as result, system, kind, correspondency, title, run, model,
            source as dataset, split, unit, threshold, identification, substitution, rejection,
            reliability, accuracy, false_accept, false_reject, normalisation, eer, min_dcf, dcf,
            cllr, samples
        from result
        join dataset on dataset.id = result.dataset_id
        join runs on runs.run = dataset.run_id
    """,
    "thresholds": """
        select result, run, system, correspondency, split, sweep.threshold,
            sweep.threshold = results.threshold as chosen, sweep.identification,
            sweep.substitution, sweep.rejection, sweep.reliability
        from sweep join results on results.result = sweep.result_id
    """,
    "decisions": """
        select result.id as result, dataset.run_id as run, system, kind, correspondency, split,
            decision.position, recording.path as sample, unit.start, recording.label as truth,
            case when reason = 0 then label.name end as label,
            case reason when 1 then 'unsure' when 2 then 'unknown' when 3 then 'no-speech' end
                as reason,
            label.name as best, support
        from result
        join dataset on dataset.id = result.dataset_id
        join decision on decision.result_id = result.id
        join unit on unit.dataset_id = dataset.id and unit.position = decision.position
        join recording on recording.dataset_id = dataset.id and recording.position = unit.recording
        left join label on label.run_id = dataset.run_id and label.position = decision.best
    """,
}


def upgrade() -> None:
    op.create_table(
        "cache",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("classes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
    )
    op.create_table(
        "model",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("created", sa.Text(), nullable=False),
        sa.Column("combiner", sa.Text(), nullable=False),
        sa.Column("correspondency", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("classes", sa.Integer(), nullable=False),
        sa.Column("threshold", sa.Float(), nullable=True),
        sa.Column("normalisation", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "cache_chunk",
        sa.Column("cache_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["cache_id"], ["cache.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cache_id", "position"),
    )
    op.create_table(
        "member",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("pair", sa.Text(), nullable=False),
        sa.Column("classifier", sa.Text(), nullable=False),
        sa.Column("feature", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("threshold", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "position"),
    )
    op.create_table(
        "model_chunk",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "position"),
    )
    op.create_table(
        "model_class",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "name"),
    )
    op.create_table(
        "run",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=True),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("created", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("packages", sa.JSON(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=True),
        sa.Column("seed", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["model_id"], ["model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_run_model_id"), "run", ["model_id"], unique=False)
    op.create_table(
        "timeline",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("model_id", "sample"),
    )
    op.create_table(
        "dataset",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_dataset_run_id"), "dataset", ["run_id"], unique=False)
    op.create_table(
        "label",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position"),
    )
    op.create_table(
        "turn",
        sa.Column("timeline_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("start", sa.Float(), nullable=True),
        sa.Column("end", sa.Float(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["timeline_id"], ["timeline.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("timeline_id", "position"),
    )
    op.create_table(
        "recording",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("start", sa.Float(), nullable=False),
        sa.Column("end", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dataset_id", "position"),
    )
    op.create_table(
        "result",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("correspondency", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("normalisation", sa.Text(), nullable=True),
        sa.Column("threshold", sa.Float(), nullable=True),
        sa.Column("accuracy", sa.Float(), nullable=True),
        sa.Column("false_accept", sa.Float(), nullable=True),
        sa.Column("false_reject", sa.Float(), nullable=True),
        sa.Column("identification", sa.Float(), nullable=True),
        sa.Column("substitution", sa.Float(), nullable=True),
        sa.Column("rejection", sa.Float(), nullable=True),
        sa.Column("reliability", sa.Float(), nullable=True),
        sa.Column("eer", sa.Float(), nullable=True),
        sa.Column("min_dcf", sa.Float(), nullable=True),
        sa.Column("dcf", sa.Float(), nullable=True),
        sa.Column("cllr", sa.Float(), nullable=True),
        sa.Column("curve", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("samples", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_result_dataset_id"), "result", ["dataset_id"], unique=False)
    op.create_table(
        "unit",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("recording", sa.Integer(), nullable=False),
        sa.Column("start", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dataset_id", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "decision",
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("best", sa.Integer(), nullable=False),
        sa.Column("support", sa.Float(), nullable=False),
        sa.Column("reason", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["result.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("result_id", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sweep",
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("threshold", sa.Float(), nullable=False),
        sa.Column("identification", sa.Float(), nullable=True),
        sa.Column("substitution", sa.Float(), nullable=True),
        sa.Column("rejection", sa.Float(), nullable=True),
        sa.Column("reliability", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["result_id"], ["result.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("result_id", "threshold"),
    )
    for name, query in _VIEWS.items():
        op.execute(f"create view {name} as {query}")
