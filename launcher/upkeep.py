"""The commands that work on the database itself. None needs Google's credentials or a running service."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc
from sqlalchemy import select

from launcher.environment import load_settings
from launcher.logs import set_up_logs
from launcher.storage import exists, opened
from orchestrator import backup
from orchestrator.clock import real_time
from orchestrator.people import tokens, users
from orchestrator.people.actor import SERVICE
from orchestrator.refusals import CannotStart
from orchestrator.settings import Settings
from orchestrator.store import installation
from orchestrator.store.tables import people, shared
from orchestrator.transaction import Transaction, transaction
from orchestrator.yard import open_yard
from tpuyard.models.people import NewToken, NewUser, Role


def migrate(emulated: bool, data_dir: Path | None) -> None:
    with opened(_settings(emulated, data_dir)) as database:
        installation.migrate(database)


def back_up(emulated: bool, data_dir: Path | None, file: Path) -> None:
    if not file.parent.is_dir():
        raise CannotStart(f"There is no folder {file.parent}.")
    with opened(_existing(emulated, data_dir)) as database:
        backup.back_up(database, file)


def restore(emulated: bool, data_dir: Path | None, file: Path) -> int:
    with opened(_settings(emulated, data_dir)) as database:
        return backup.restore(database, file, real_time())


def resume(emulated: bool, data_dir: Path | None) -> int | None:
    with _offline(_existing(emulated, data_dir)) as tx:
        return backup.resume(tx, "the command line")


def admin_token(emulated: bool, data_dir: Path | None) -> str:
    with _offline(_existing(emulated, data_dir)) as tx:
        name = tokens.FIRST_ADMIN
        users.add_if_new(tx, SERVICE, NewUser(name=name, role=Role.ADMIN))
        tx.connection.execute(people.users.update().filter_by(name=name).values(role=Role.ADMIN))
        return tokens.issue(tx, SERVICE, NewToken(name="from the command line", user=name)).token


def _settings(emulated: bool, data_dir: Path | None) -> Settings:
    settings = load_settings(data_dir, emulated, default_project="unused")
    set_up_logs("warning")
    return settings


def _existing(emulated: bool, data_dir: Path | None) -> Settings:
    settings = _settings(emulated, data_dir)
    if not exists(settings):
        raise CannotStart(f"There is no database in {settings.data_dir}: check --data-dir and --emulator.")
    return settings


@contextmanager
def _offline(settings: Settings) -> Iterator[Transaction]:
    """A transaction on a yard that reaches neither cloud nor broker. The tick finds what it leaves due."""
    with opened(settings) as database, database.read() as connection:
        installation.require_current(connection)
        emulated = connection.scalar(select(shared.installation.c.emulated))
        if emulated is None:
            raise CannotStart("This database has never been used: start the service first.")
        settings.emulator_host = "unused" if emulated else None
        yard = open_yard(settings, lambda _: None, grpc.insecure_channel("unused.invalid"))
        with transaction(yard) as tx:
            yield tx
