"""The server's commands. Each imports what it needs when it runs, so the user's commands stay quick."""

from pathlib import Path
from typing import Any

import click

PORT = click.IntRange(0, 65535)

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option("--port", type=PORT, default=8000, show_default=True, help="0 picks a free one.")
world_option = click.option(
    "--world",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file with the emulator's capacity, quotas and delays.",
)
data_dir_option = click.option(
    "--data-dir", type=click.Path(path_type=Path), help="In place of TPUYARD_DATA_DIR."
)


class ServerCommand(click.Command):
    """Reports a fault of the installation in one sentence, without a traceback."""

    def invoke(self, context: click.Context) -> Any:
        from orchestrator.refusals import CannotStart

        try:
            return super().invoke(context)
        except CannotStart as error:
            raise click.ClickException(str(error)) from None


@click.command(cls=ServerCommand)
@click.option("--emulator", is_flag=True, help="Use the built-in emulator in place of Google Cloud.")
@world_option
@host_option
@port_option
@data_dir_option
def up(emulator: bool, world: Path | None, host: str, port: int, data_dir: Path | None) -> None:
    """Run the whole service in one process."""
    from launcher import start

    start.up(emulator, world, host, port, data_dir)


@click.command(cls=ServerCommand)
@data_dir_option
def migrate(data_dir: Path | None) -> None:
    """Create the database's tables, or bring them up to date."""
    from launcher import start

    start.migrate(data_dir)
    click.echo("The database is up to date.")


@click.command(cls=ServerCommand)
@host_option
@port_option
def web(host: str, port: int) -> None:
    """Run the API and the pages alone. Needs Redis."""
    from launcher import start

    start.web(host, port)


@click.command(cls=ServerCommand)
def worker() -> None:
    """Run a worker alone. Needs Redis."""
    from launcher import start

    start.worker()


@click.command(cls=ServerCommand)
def scheduler() -> None:
    """Run a scheduler alone. Needs Redis."""
    from launcher import start

    start.scheduler()


@click.command(cls=ServerCommand)
@host_option
@click.option("--port", type=PORT, default=8470, show_default=True, help="For gRPC; 0 picks a free one.")
@click.option("--rest-port", type=PORT, help="For REST and the controls.  [default: a free one]", default=0)
@world_option
@click.option(
    "--state-file", type=click.Path(dir_okay=False, path_type=Path), help="Keeps the cloud over a restart."
)
def emulator(host: str, port: int, rest_port: int, world: Path | None, state_file: Path | None) -> None:
    """Run an emulator of the Cloud TPU API alone."""
    from launcher import emulation

    emulation.run_alone(world, state_file, host, port, rest_port)


COMMANDS = [up, migrate, web, worker, scheduler, emulator]
