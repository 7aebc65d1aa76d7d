"""What each recording or row holds once decoded, so that a copy in another format is known.

`decisions` gains the reason `unreadable`. Two other views are written afresh without `iif`, which
SQLite has only from 3.32.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_VIEWS = {
    "decisions": """
        select result.id as result, dataset.run_id as run, system, kind, correspondency, split,
            decision.position, recording.path as sample, unit.start, recording.label as truth,
            case when reason = 0 then label.name end as label,
            case reason when 1 then 'unsure' when 2 then 'unknown' when 3 then 'no-speech'
                when 4 then 'unreadable' end as reason,
            label.name as best, support
        from result
        join dataset on dataset.id = result.dataset_id
        join decision on decision.result_id = result.id
        join unit on unit.dataset_id = dataset.id and unit.position = decision.position
        join recording on recording.dataset_id = dataset.id and recording.position = unit.recording
        left join label on label.run_id = dataset.run_id and label.position = decision.best
    """,
    "agreements": """
        select run_id as run, split, case when turned then other else member end as member,
            case when turned then member else other end as other, agreement, double_fault,
            agreement_low, agreement_high, double_fault_low, double_fault_high
        from agreement
        join dataset on dataset.id = agreement.dataset_id
        cross join (select 0 as turned union all select 1)
    """,
    "differences": """
        with both_ways as (
            select result_id, rival_id, metric, difference, low, high from difference
            union all
            select rival_id, result_id, metric, 0 - difference, 0 - high, 0 - low from difference
        )
        select run_id as run, split, metric, ours.id as result, ours.system, ours.correspondency,
            theirs.id as rival_result, theirs.system as rival,
            theirs.correspondency as rival_correspondency, difference, low as difference_low,
            high as difference_high,
            case
                when low > 0 then case metric when 'eer' then 'worse' else 'better' end
                when high < 0 then case metric when 'eer' then 'better' else 'worse' end
                when low is not null then 'no clear difference'
            end as verdict
        from both_ways
        join result as ours on ours.id = result_id
        join result as theirs on theirs.id = rival_id
        join dataset on dataset.id = ours.dataset_id
    """,
}


def upgrade() -> None:
    op.add_column("recording", sa.Column("content", sa.Text, nullable=False, server_default=""))
    for name, query in _VIEWS.items():
        op.execute(f"drop view if exists {name}")
        op.execute(f"create view {name} as {query}")
