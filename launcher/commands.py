"""The server's commands. Each imports what it needs when it runs, so the user's commands stay quick."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PORT = click.IntRange(0, 65535)
FILE = click.Path(dir_okay=False, path_type=Path)
DEMO_BACKSTOP = {
    "TPUYARD_BACKSTOP_QUEUE": "projects/demo/locations/us-east5/queues/tpuyard",
    "TPUYARD_BACKSTOP_ACCOUNT": "tpuyard-backstop@demo.iam.gserviceaccount.com",
}
HOW_TO_KEEP = (
    "To keep one, answer no, and use `tpuyard extend`, `tpuyard update --protected` or `tpuyard release`. "
    "To drop a request, use `tpuyard rm`. In a script, pass --yes."
)

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option("--port", type=PORT, default=8000, show_default=True, help="0 picks a free one.")
world_option = click.option(
    "--world",
    type=FILE,
    help="A TOML file with the emulator's capacity, quotas and delays.",
)
max_local_hosts_option = click.option(
    "--max-local-hosts",
    type=click.IntRange(1),
    default=32,
    show_default=True,
    help="How many hosts may be up at once. Each is a process.",
)
data_dir_option = click.option(
    "--data-dir", type=click.Path(path_type=Path), help="In place of TPUYARD_DATA_DIR."
)


def installation_options(command: Callable[..., None]) -> Callable[..., None]:
    emulator = click.option("--emulator", is_flag=True, help="The installation of `demo` or `up --emulator`.")
    return emulator(data_dir_option(command))


class ServerCommand(click.Command):
    """Reports a fault of the installation in one sentence, without a traceback."""

    def invoke(self, context: click.Context) -> Any:
        from launcher.memory import share_one_heap
        from orchestrator.model.errors import CannotStart

        share_one_heap()
        try:
            return super().invoke(context)
        except CannotStart as error:
            raise click.ClickException(str(error)) from None


@click.command(cls=ServerCommand)
@max_local_hosts_option
@world_option
@port_option
@data_dir_option
def demo(max_local_hosts: int, world: Path | None, port: int, data_dir: Path | None) -> None:
    """Try the service on an emulator. Commands really run, on this machine."""
    from emulator.world import DEMO
    from launcher import start

    os.environ.update(DEMO_BACKSTOP)
    start.up(True, world or DEMO, "127.0.0.1", port, data_dir, max_local_hosts)


@click.command(cls=ServerCommand)
@click.option("--emulator", is_flag=True, help="Use the built-in emulator in place of Google Cloud.")
@click.option("--local-hosts", is_flag=True, help="With --emulator: really run commands, on this machine.")
@max_local_hosts_option
@world_option
@host_option
@port_option
@data_dir_option
def up(
    emulator: bool,
    local_hosts: bool,
    max_local_hosts: int,
    world: Path | None,
    host: str,
    port: int,
    data_dir: Path | None,
) -> None:
    """Run the whole service in one process."""
    from launcher import start

    start.up(emulator, world, host, port, data_dir, max_local_hosts if local_hosts else 0)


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
@click.option("--state-file", type=FILE, help="Keeps the cloud over a restart.")
def emulator(host: str, port: int, rest_port: int, world: Path | None, state_file: Path | None) -> None:
    """Run an emulator of the Cloud TPU API alone."""
    from launcher import emulation

    emulation.run_alone(world, state_file, host, port, rest_port)


@click.command(cls=ServerCommand)
@installation_options
def migrate(emulator: bool, data_dir: Path | None) -> None:
    """Create the database's tables, or bring them up to date."""
    from launcher import upkeep

    upkeep.migrate(emulator, data_dir)
    click.echo("The database is up to date.")


@click.command(cls=ServerCommand)
@installation_options
@click.option("--compute", is_flag=True, help="Check Compute Engine, even if it has not been used yet.")
@click.option(
    "--trial", is_flag=True, help="In place of the checks, try a real TPU through the running service."
)
@click.option("--accelerator-type", help="For the trial.  [default: v5litepod-1, or else v6e-1]")
@click.option("--zone", help="For the trial.  [default: any]")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before the trial.")
def doctor(
    emulator: bool,
    data_dir: Path | None,
    compute: bool,
    trial: bool,
    accelerator_type: str | None,
    zone: str | None,
    yes: bool,
) -> None:
    """Check the installation, and say how to mend it."""
    from launcher.doctor import examine
    from launcher.trial import run
    from tpuyard.cli.common import connect

    def approve(cost: str) -> None:
        click.echo(cost, err=True)
        if not (yes or click.confirm("Go ahead?", err=True)):
            raise click.ClickException("Nothing was made.")

    if (accelerator_type or zone) and not trial:
        raise click.UsageError("--accelerator-type and --zone are for --trial.")
    if trial and data_dir:
        os.environ["TPUYARD_DATA_DIR"] = str(data_dir)  # where the client finds a local service
    findings = (
        run(connect(), accelerator_type, zone, approve) if trial else examine(emulator, data_dir, compute)
    )
    sound = True
    for verdict, subject, message, remedy in findings:
        colour = {"ok": "green", "note": "yellow", "FAIL": "red"}[verdict]
        click.echo(f"{click.style(f'{verdict:4}', fg=colour)}  {subject:11}  {message}")
        if remedy:
            click.echo(f"{'':19}{remedy}")
        sound &= verdict != "FAIL"
    raise SystemExit(0 if sound else 1)


@click.command(cls=ServerCommand)
@click.argument("file", type=FILE)
@installation_options
def backup(file: Path, emulator: bool, data_dir: Path | None) -> None:
    """Copy the database to FILE, while the service runs."""
    from launcher import upkeep

    upkeep.back_up(emulator, data_dir, file)
    click.echo(f"Backed up to {file}. It holds secrets, so keep it private.")


@click.command(cls=ServerCommand)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@installation_options
def restore(file: Path, emulator: bool, data_dir: Path | None) -> None:
    """Fill a new database from the backup in FILE."""
    from launcher import upkeep

    held = upkeep.restore(emulator, data_dir, file)
    click.echo(f"Restored. TPUs held: {held}. Nothing is created or deleted for them, so they go on billing.")
    for finding in upkeep.examine_secrets(emulator, data_dir):
        click.echo(f"{finding.message} {finding.remedy}")
    click.echo("Start the service, look over its TPUs and strays, and then run `tpuyard resume`.")


@click.command(cls=ServerCommand)
@installation_options
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--rerun", is_flag=True, help="Also start the runs that may have run since the backup.")
def resume(emulator: bool, data_dir: Path | None, yes: bool, rerun: bool) -> None:
    """Let a restored installation go on. It looks at Google first, and asks before it deletes."""
    from launcher import upkeep

    def approve(found: list[str], risks: list[str]) -> None:
        for title, lines in [("After the backup:", found), ("If you resume:", risks)]:
            if lines:
                click.echo("\n  ".join([title, *lines]))
        if risks and not yes:
            click.echo(HOW_TO_KEEP)
            if not click.confirm("Resume?"):
                raise click.ClickException("Nothing was changed.")

    count = upkeep.resume(emulator, data_dir, rerun, approve)
    click.echo("Nothing is held." if count is None else f"Resumed. TPUs that were held: {count}.")


@click.command("admin-token", cls=ServerCommand)
@installation_options
def admin_token(emulator: bool, data_dir: Path | None) -> None:
    """Print a new token for the user `admin`."""
    from launcher import upkeep

    click.echo(upkeep.admin_token(emulator, data_dir))


COMMANDS = [demo, up, web, worker, scheduler, emulator, migrate, doctor, backup, restore, resume, admin_token]
