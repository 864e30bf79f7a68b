"""Bringing a database up to date, and making sure that it is the right one."""

import base64
import secrets
from datetime import datetime
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, select

from orchestrator.db.database import Database, insert_if_new
from orchestrator.db.tables.installation import InstallationRow, installation
from orchestrator.db.tables.people import DefaultsRow, defaults
from orchestrator.model.errors import CannotStart

_MIGRATIONS = Path(__file__).with_name("migrations")

FIRST_DEFAULTS = DefaultsRow(max_chips=64, max_ttl="7d", request={})


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    with database.migration() as connection:
        if not _is_current(connection):
            command.upgrade(alembic_config(connection), "head")


def open_installation(database: Database, emulated: bool, now: datetime) -> InstallationRow:
    """The database's identity, which it gets at the first start, together with its first defaults."""
    fresh = InstallationRow(
        id=secrets.token_hex(8),
        emulated=emulated,
        signing_key=secrets.token_hex(32),
        callback_secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        created_at=now,
    )
    with database.write() as connection:
        require_current(connection)
        if insert_if_new(connection, installation, fresh.model_dump()):
            connection.execute(defaults.insert(), FIRST_DEFAULTS.model_dump())
        stored = InstallationRow(**connection.execute(select(installation)).one()._asdict())
    require_cloud(stored.emulated, emulated)
    return stored


def require_current(connection: Connection) -> None:
    if not _is_current(connection):
        raise CannotStart("The database is not up to date: run `tpuyard migrate`.")


def require_cloud(was_emulated: bool, is_emulated: bool) -> None:
    """Refuses a switch between the emulator and Google, which would show every TPU as gone."""
    if was_emulated != is_emulated:
        home = "the emulator" if was_emulated else "Google Cloud"
        raise CannotStart(f"This database belongs to {home}: choose another data folder or database.")


def restored_at(connection: Connection) -> datetime | None:
    """Set while a restored installation waits for `tpuyard resume`."""
    moment: datetime | None = connection.scalar(select(installation.c.restored_at))
    return moment


@cache
def _scripts() -> ScriptDirectory:
    return ScriptDirectory(_MIGRATIONS)


def _is_current(connection: Connection) -> bool:
    scripts = _scripts()
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise CannotStart(f"A newer tpuyard has migrated this database (to {revision}): upgrade this one.")
    return revision == scripts.get_current_head()
