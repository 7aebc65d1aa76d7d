"""What each recording or row holds once decoded, so that a copy in another format is known."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("recording", sa.Column("content", sa.Text, nullable=False, server_default=""))
