"""Remember that a backstop may have run."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("backstop_from", sa.DateTime(timezone=True), nullable=True))
