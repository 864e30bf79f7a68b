"""Secrets for runs."""

import sys

import click

from tpuyard.cli import output
from tpuyard.cli.common import Group, call, confirm, text_option, yes_option
from tpuyard.errors import YardError

user_option = text_option("--user", metavar="USER", help="Another user's, for an admin.")


@click.group(cls=Group)
def secrets() -> None:
    """Keep tokens and keys for your runs."""


@secrets.command("set", context_settings={"allow_extra_args": True})  # click's refusal would print the value
@click.argument("name")
@user_option
@output.json_option
def set_secret(name: str, user: str | None) -> None:
    """Store a secret, from a prompt or standard input.

    A run with --secret NAME gets it as the environment variable NAME. It is never shown again.
    """
    if "=" in name or click.get_current_context().args:
        raise click.UsageError("Give the NAME alone. The value is asked for, to keep it out of your history.")
    stored = call("PUT", "secrets", name, body={"value": _read_value(name)}, user=user)
    output.say(stored, f"Stored {name}. Give it to a run with --secret {name}.")


@secrets.command()
@user_option
@output.json_option
def ls(user: str | None) -> None:
    """List the names of your secrets."""
    output.listing(call("GET", "secrets", user=user)["items"], "name updated_at", "There are no secrets.")


@secrets.command()
@click.argument("name")
@user_option
@yes_option
def rm(name: str, user: str | None, yes: bool) -> None:
    """Remove a secret."""
    confirm(f"Remove the secret {name}?", yes)
    call("DELETE", "secrets", name, user=user)
    output.say(None, f"Removed {name}.")


def _read_value(name: str) -> str:
    from tpuyard.models.secrets import LONGEST_SECRET

    if sys.stdin.isatty():
        return str(click.prompt(f"The value of {name}", hide_input=True, err=True))
    try:
        # The line end that `echo` adds is no part of it.
        value = sys.stdin.read(LONGEST_SECRET + 3).removesuffix("\n").removesuffix("\r")
    except UnicodeError:
        raise YardError("A secret must be text. Encode it, for example with base64.") from None
    if not value:
        raise YardError(f"Standard input was empty, so {name} was not stored.")
    return value
