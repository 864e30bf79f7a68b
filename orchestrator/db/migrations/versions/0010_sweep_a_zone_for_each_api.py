"""Let a zone be swept once for each API. Its id, which is that API's name for it, stays unique."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    with op.batch_alter_table("swept_zones") as table:
        table.drop_constraint("uq_swept_zones_project_zone", type_="unique")
    op.create_index("ix_swept_zones_project", "swept_zones", ["project"])
