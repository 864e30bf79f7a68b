"""Count creates, outages and downtime."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    with op.batch_alter_table("attempts", schema=None) as batch_op:
        batch_op.add_column(sa.Column("wait_until", sa.DateTime(timezone=True), nullable=True))
        batch_op.add_column(sa.Column("down_since", sa.DateTime(timezone=True), nullable=True))
        batch_op.add_column(sa.Column("trouble", sa.String(), nullable=True))
        batch_op.add_column(sa.Column("deleted_by_person", sa.Boolean(), nullable=True))
        batch_op.add_column(sa.Column("create_sent_at", sa.DateTime(timezone=True), nullable=True))
        batch_op.add_column(sa.Column("unseen", sa.Integer(), nullable=False, server_default="0"))
        batch_op.add_column(sa.Column("delete_sent_at", sa.DateTime(timezone=True), nullable=True))
        batch_op.add_column(sa.Column("last_cause", sa.String(), nullable=True))

    # One time stood for both kinds of call. Taking it for both can only make an attempt wait longer.
    op.execute("UPDATE attempts SET create_sent_at = sent_at WHERE NOT adopted OR unanswered > 0")
    op.execute("UPDATE attempts SET delete_sent_at = sent_at WHERE phase = 'removing'")
    op.execute("UPDATE attempts SET unseen = unanswered + CASE WHEN uid IS NULL THEN 1 ELSE 0 END")
    # Each resource is read afresh, since hosts and ids are now taken from it differently.
    op.execute("UPDATE attempts SET digest = NULL WHERE closed_at IS NULL")
    op.drop_column("attempts", "sent_at")

    with op.batch_alter_table("pulses", schema=None) as batch_op:
        batch_op.add_column(sa.Column("down_from", sa.DateTime(timezone=True), nullable=True))
        batch_op.add_column(sa.Column("down_seconds", sa.Float(), nullable=False, server_default="0"))

    with op.batch_alter_table("swept_zones", schema=None) as batch_op:
        batch_op.add_column(sa.Column("listed", sa.Boolean(), nullable=False, server_default=sa.false()))

    with op.batch_alter_table("tpus", schema=None) as batch_op:
        batch_op.add_column(sa.Column("downtime_counted", sa.Float(), nullable=False, server_default="0"))
        batch_op.add_column(sa.Column("outage", sa.String(), nullable=True))
        batch_op.add_column(sa.Column("outage_since", sa.DateTime(timezone=True), nullable=True))
