"""Keep backstops and ssh keys."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("backstop_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("attempts", sa.Column("ends_by", sa.DateTime(timezone=True), nullable=True))
    op.add_column("tpus", sa.Column("login", sa.Text(), nullable=True))
    op.add_column("users", sa.Column("ssh_keys", sa.Text(), nullable=False, server_default="[]"))
    op.create_table(
        "backstops",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("wanted_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("tasks", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("failing_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["id"], ["attempts.id"], name=op.f("fk_backstops_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_backstops")),
    )
    op.create_index(op.f("ix_backstops_due_at"), "backstops", ["due_at"])
