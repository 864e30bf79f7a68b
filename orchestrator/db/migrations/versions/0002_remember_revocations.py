"""Remember revoked tokens, and that an offer was removed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "revoked_tokens",
        sa.Column("digest", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_revoked_tokens")),
    )
    op.add_column(
        "defaults", sa.Column("offer_removed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
