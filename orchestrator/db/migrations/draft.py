"""`make migration`: drafts the step from what the migrations build to what the tables declare."""

import sys
from tempfile import TemporaryDirectory

from alembic import command
from alembic.script import ScriptDirectory

from orchestrator.db.database import Database
from orchestrator.db.installation import alembic_config, migrate


def draft(message: str) -> None:
    with TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/draft.db")
        migrate(database)
        with database.migration() as connection:
            config = alembic_config(connection)
            number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
            command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")


if __name__ == "__main__":
    draft(sys.argv[1])
