"""Setting up: who you are, and the shell."""

import os
import sys

import click
from click.shell_completion import get_completion_class

import tpuyard
from tpuyard.cli import output
from tpuyard.cli.common import PATIENCE, call, connect, list_option
from tpuyard.errors import Unauthorized, YardError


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
        try:
            me = yard.api.call("GET", "/me")
        except Unauthorized:
            raise YardError(
                f"{server.url} does not accept this token. Copy it again, or ask an admin for one."
            ) from None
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
@click.argument("url", required=False)
@list_option("--events", metavar="TYPE", help="Only these, such as tpu.expiring, or all.")
@click.option("--off", is_flag=True, help="Forget the address.")
@output.json_option
def notify(url: str | None, events: list[str] | None, off: bool) -> None:
    """Show or set where your own notices go, such as a chat's incoming webhook."""
    if url and off:
        raise click.UsageError("Give either a URL or --off.")
    changes: dict[str, object] = {"notify_url": url} if url or off else {}
    if events is not None:
        changes["notify_events"] = None if events == ["all"] else events
    me = call("PATCH", "me", body=changes) if changes else call("GET", "me")
    chosen = "all" if me["notify_events"] is None else ", ".join(me["notify_events"]) or "none"
    words = f"Notices ({chosen}) go to {me['notify_url']}" if me["notify_url"] else "You get no notices."
    output.say({name: me[name] for name in ("notify_url", "notify_events")}, words)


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


COMMANDS = [login, logout, whoami, notify, completion]
