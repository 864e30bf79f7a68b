"""Mark released resources."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "release_marks",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("born_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("operation", sa.String(), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["id"], ["attempts.id"], name=op.f("fk_release_marks_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_release_marks")),
    )
    op.create_index(op.f("ix_release_marks_due_at"), "release_marks", ["due_at"])
