"""Remember the key and attempt of a hook's runs, the members made for hooks, and a rule's stops."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("cleanup_rules", sa.Column("stops", sa.Text(), nullable=False, server_default="[]"))
    op.add_column("hooks", sa.Column("earlier_keys", sa.Text(), nullable=False, server_default="[]"))
    op.add_column("hook_runs", sa.Column("key", sa.Text(), nullable=True))
    op.add_column("hook_runs", sa.Column("attempt", sa.BigInteger(), nullable=True))
    op.execute('UPDATE hook_runs SET "key" = (SELECT "key" FROM hooks WHERE hooks.name = hook_runs.hook)')
    op.create_table(
        "hook_members",
        sa.Column("user", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user"], ["users.name"], name=op.f("fk_hook_members_user"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user", name=op.f("pk_hook_members")),
    )
