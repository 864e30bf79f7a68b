"""Setting up: who you are, and the shell."""

import os
import sys

import click
from click.shell_completion import get_completion_class

import tpuyard
from tpuyard.cli import output
from tpuyard.cli.common import PATIENCE, connect


@click.command()
@click.argument("url")
def login(url: str) -> None:
    """Remember a service and your token for it.

    The token is asked for, or read from standard input, which keeps it out of the shell's history.
    """
    from tpuyard import config

    token = click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not token.strip():
        raise click.UsageError("Give the token on standard input.")
    server = config.find_server(url, token)
    with tpuyard.Yard(server.url, server.token, patience=PATIENCE) as yard:
        me = yard.api.call("GET", "/me")
    config.save_login(server)
    output.note(f"Logged in to {server.url} as {me['name']} ({me['role']}).")
    if overriding := [name for name in ("TPUYARD_URL", "TPUYARD_TOKEN") if os.environ.get(name)]:
        output.note(f"Unset {' and '.join(overriding)}: the environment outranks this login.")


@click.command()
def logout() -> None:
    """Forget the login. The token itself stays valid."""
    from tpuyard import config

    config.login_file().unlink(missing_ok=True)
    output.note("Logged out.")


@click.command()
@output.json_option
def whoami() -> None:
    """Show the service, your role and your limits."""
    api = connect().api
    output.details({"url": api.url} | api.call("GET", "/me"))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and names.

    \b
    eval "$(tpuyard completion bash)"
    """
    script = get_completion_class(shell)
    assert script
    root = click.get_current_context().find_root().command
    click.echo(script(root, {}, "tpuyard", "_TPUYARD_COMPLETE").source())


COMMANDS = [login, logout, whoami, completion]
