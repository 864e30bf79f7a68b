"""Remember capacity, and wait for it, for each API apart."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

KEYS = {
    "capacity": "project accelerator_type provisioning_model zone api",
    "waits": "kind project zone accelerator_type provisioning_model api subject spare owner tpu_id",
}


def upgrade() -> None:
    for name, key in KEYS.items():
        with op.batch_alter_table(name) as table:
            table.add_column(sa.Column("api", sa.String(), nullable=False, server_default="tpu"))
            table.drop_constraint(f"pk_{name}", type_="primary")
            table.create_primary_key(f"pk_{name}", key.split())
