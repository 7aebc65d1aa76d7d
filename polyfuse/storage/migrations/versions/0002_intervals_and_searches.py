"""Intervals, what each member adds, differences between systems, searches, and channels."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_RATES = ("identification", "substitution", "rejection", "reliability")
_MORE_RATES = ("accuracy", "false_accept", "false_reject", "eer")


def _ends(*names: str) -> list[str]:
    return [f"{name}_{end}" for name in names for end in ("low", "high")]


def _figures(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(c, sa.Float) for name in names for c in (name, *_ends(name))]


def _owner(table: str, name: str | None = None) -> sa.Column[int]:
    target = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name or f"{table}_id", sa.Integer, target, primary_key=True)


def _key(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, primary_key=True)


def _verdict(low: str, high: str) -> str:
    return f"""case when {low} > 0 then 'better' when {high} < 0 then 'worse'
        when {low} is not null then 'no clear difference' end"""


_VIEWS = {
    "recordings": """
        select run_id as run, split, source as dataset, fingerprint, path, label, session, start,
            "end", channel, digest
        from recording join dataset on dataset.id = recording.dataset_id
    """,
    "results": f"""
        select result.id as result, system, kind, correspondency, title, run, model,
            source as dataset, split, unit, threshold, identification, substitution, rejection,
            reliability, accuracy, false_accept, false_reject, normalisation, eer, min_dcf, dcf,
            cllr, samples, oracle, rival, gain, {_verdict("gain_low", "gain_high")} as verdict,
            {", ".join(_ends(*_RATES, *_MORE_RATES, "oracle", "gain"))}
        from result
        join dataset on dataset.id = result.dataset_id
        join runs on runs.run = dataset.run_id
    """,
    "thresholds": f"""
        select result, run, system, correspondency, split, sweep.threshold,
            sweep.threshold = results.threshold as chosen,
            {", ".join(f"sweep.{column}" for column in (*_RATES, *_ends(*_RATES)))}
        from sweep join results on results.result = sweep.result_id
    """,
    "contributions": """
        select result, run, split, system, correspondency, member, contribution, contribution_low,
            contribution_high, refitted
        from contribution join results on results.result = contribution.result_id
    """,
    "agreements": f"""
        select run_id as run, split, iif(turned, other, member) as member,
            iif(turned, member, other) as other, agreement, double_fault,
            {", ".join(_ends("agreement", "double_fault"))}
        from agreement
        join dataset on dataset.id = agreement.dataset_id
        cross join (select 0 as turned union all select 1)
    """,
    "differences": f"""
        with both_ways as (
            select result_id, rival_id, metric, difference, low, high from difference
            union all
            select rival_id, result_id, metric, 0 - difference, 0 - high, 0 - low from difference
        )
        select run_id as run, split, metric, ours.id as result, ours.system, ours.correspondency,
            theirs.id as rival_result, theirs.system as rival,
            theirs.correspondency as rival_correspondency, difference, low as difference_low,
            high as difference_high,
            iif(metric = 'eer', {_verdict("-high", "-low")}, {_verdict("low", "high")}) as verdict
        from both_ways
        join result as ours on ours.id = result_id
        join result as theirs on theirs.id = rival_id
        join dataset on dataset.id = ours.dataset_id
    """,
    "candidates": """
        select run_id as run, correspondency, combiner, members, error, error_low, error_high, loss,
            cost, efficient, chosen
        from candidate
    """,
}


def upgrade() -> None:
    op.add_column("recording", sa.Column("channel", sa.Integer))
    for name in _ends(*_RATES):
        op.add_column("sweep", sa.Column(name, sa.Float))
    for name in _ends(*_RATES, *_MORE_RATES):
        op.add_column("result", sa.Column(name, sa.Float))
    for column in (*_figures("oracle", "gain"), sa.Column("rival", sa.Text)):
        op.add_column("result", column)
    op.create_index("ix_result_correspondency", "result", ["correspondency"])
    op.create_index("ix_result_system", "result", ["kind", "system"])
    _create_tables()
    for name, query in _VIEWS.items():
        op.execute(f"drop view if exists {name}")
        op.execute(f"create view {name} as {query}")


def _create_tables() -> None:
    op.create_table(
        "deleted_model",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name_digest", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
    )
    op.create_table(
        "contribution",
        _owner("result"),
        _key("member"),
        *_figures("contribution"),
        sa.Column("refitted", sa.Boolean, nullable=False),
    )
    op.create_table(
        "agreement",
        _owner("dataset"),
        _key("member"),
        _key("other"),
        *_figures("agreement", "double_fault"),
    )
    op.create_table(
        "difference",
        _owner("result"),
        sa.Column("rival_id", sa.Integer, primary_key=True),
        _key("metric"),
        *(sa.Column(name, sa.Float) for name in ("difference", "low", "high")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "candidate",
        _owner("run"),
        sa.Column("position", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("correspondency", "combiner")),
        sa.Column("members", sa.Integer, nullable=False),
        *_figures("error"),
        *(sa.Column(name, sa.Float, nullable=False) for name in ("loss", "cost")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("efficient", "chosen")),
    )
