"""The commands that work on the database itself. None needs a running service."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
from sqlalchemy import select

from emulator.server import Server
from launcher import doctor_project
from launcher.emulation import point_at, start_emulator
from launcher.environment import load_settings
from launcher.findings import Finding
from launcher.logs import set_up_logs
from launcher.storage import database_faults, exists, opened
from orchestrator.accounts import tokens, users
from orchestrator.backends.registry import Backends
from orchestrator.backends.tpu_api.clients import open_channel
from orchestrator.context import Context, open_context
from orchestrator.db import installation
from orchestrator.db.tables import installation as tables
from orchestrator.db.tables import people
from orchestrator.model.actor import Actor
from orchestrator.model.clock import real_time
from orchestrator.model.errors import CannotStart
from orchestrator.model.failure import CloudError
from orchestrator.ops import backup
from orchestrator.ops import resume as resuming
from orchestrator.settings import Settings
from orchestrator.tpus import backstop_queue
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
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
    settings = _settings(emulated, data_dir)
    with opened(settings) as database:
        held = backup.restore(database, file, real_time())
    if settings.backstop_queue:
        try:
            _remove_backstops(settings, emulated and not settings.emulator_host)
        except (CloudError, CannotStart) as error:
            raise CannotStart(
                f"Restored, but the backstop's tasks are still in {settings.backstop_queue}, and can delete "
                f"held TPUs. {error} Mend that and start the service soon: it removes them."
            ) from None
    return held


def examine_secrets(emulated: bool, data_dir: Path | None) -> Iterator[Finding]:
    return doctor_project.secrets(_settings(emulated, data_dir))


def _remove_backstops(settings: Settings, is_built_in: bool) -> None:
    with database_faults(settings), ExitStack() as stack:
        if is_built_in:
            point_at(stack.enter_context(start_emulator(None, settings.data_dir / "emulator.db")), settings)
        context = stack.enter_context(_without_broker(settings, open_channel(settings)))
        backstop_queue.remove_all(context)


def resume(
    emulated: bool, data_dir: Path | None, rerun: bool, approve: Callable[[list[str], list[str]], None]
) -> int | None:
    """Nothing changes if `approve`, which is given the preview, raises."""
    settings = _existing(emulated, data_dir)
    with _offline(settings.model_copy()) as tx:
        if not installation.restored_at(tx.connection):
            return None
        is_built_in = tx.context.installation.emulated and not settings.emulator_host
    with database_faults(settings), ExitStack() as stack:
        if is_built_in:
            point_at(stack.enter_context(_copy_of_built_in_emulator(settings)), settings)
        context = stack.enter_context(_without_broker(settings, open_channel(settings)))
        look = resuming.look_at_google(context)
        approve(*resuming.preview(context, look, rerun))
        return resuming.resume(context, look, "the command line", rerun)


def admin_token(emulated: bool, data_dir: Path | None) -> str:
    with _offline(_existing(emulated, data_dir)) as tx:
        name = tokens.FIRST_ADMIN
        actor = Actor(name, Role.ADMIN, via="server:admin-token")
        users.add_if_new(tx, actor, NewUser(name=name, role=Role.ADMIN))
        tx.connection.execute(people.users.update().filter_by(name=name).values(role=Role.ADMIN))
        return tokens.issue(tx, actor, NewToken(name="from the command line", user=name)).token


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
def _without_broker(settings: Settings, channel: grpc.Channel) -> Iterator[Context]:
    """Its wake-ups are dropped. The service's tick finds what it leaves due."""
    context = open_context(settings, lambda _: None, Backends(settings, channel))
    try:
        yield context
    finally:
        context.database.engine.dispose()


@contextmanager
def _offline(settings: Settings) -> Iterator[UnitOfWork]:
    """A transaction in a process that reaches neither cloud nor broker."""
    with opened(settings) as database, database.read() as connection:
        installation.require_current(connection)
        emulated = connection.scalar(select(tables.installation.c.emulated))
        if emulated is None:
            raise CannotStart("This database has never been used: start the service first.")
        settings.emulator_host = "unused" if emulated else None
        nowhere = grpc.insecure_channel("unused.invalid")
        with _without_broker(settings, nowhere) as context, unit_of_work(context) as tx:
            yield tx


@contextmanager
def _copy_of_built_in_emulator(settings: Settings) -> Iterator[Server]:
    """The one inside `tpuyard up` has a port that no other process knows."""
    with TemporaryDirectory() as folder:
        original, copy = settings.data_dir / "emulator.db", Path(folder, "emulator.db")
        if original.exists():
            with closing(sqlite3.connect(original)) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
        with start_emulator(None, copy) as emulator:
            yield emulator
