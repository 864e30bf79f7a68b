"""Keep each TPU's next stop or start, and each user's address for notices."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("tpus", sa.Column("silence_warned_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("tpus", sa.Column("next_switch", sa.Text(), nullable=True))
    op.add_column("users", sa.Column("notify_url", sa.String(), nullable=True))
    op.add_column("users", sa.Column("notify_events", sa.Text(), nullable=True))
    op.add_column("users", sa.Column("console_url", sa.String(), nullable=True))
