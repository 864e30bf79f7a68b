"""The five commands that every kind of saved thing has: ls, show, create, update and rm."""

from typing import Any

import click

from tpuyard.cli import output
from tpuyard.cli.common import (
    Decorator,
    Group,
    call,
    confirm,
    document,
    file_option,
    given,
    items,
    list_option,
    options,
    yes_option,
)


def resource(
    path: str,
    noun: str,
    help: str,
    columns: str,
    fields: Decorator,
    at_creation: Decorator,
    key: str = "NAME",
) -> click.Group:
    """`fields` are the flags of both create and update. A flag stored as `a__b` sets field b of field a."""
    group = Group(path, help=help)
    which = click.argument("which", metavar=key)

    @group.command(help=f"List the {noun}s.")
    @output.json_option
    def ls() -> None:
        output.listing(items(path), columns, f"There are no {noun}s.")

    @group.command(help=f"Describe one {noun}.")
    @options(which, output.json_option)
    def show(which: str) -> None:
        output.details(call("GET", path, which))

    @group.command(help=f"Add one {noun}.")
    @options(at_creation, fields, file_option, output.json_option)
    def create(file: Any, **flags: Any) -> None:
        output.details(call("POST", path, body=_body(document(file), flags, {})))

    @group.command(help=f"Change the given fields of one {noun}.")
    @options(which, fields, file_option, output.json_option)
    @list_option("--clear", metavar="FIELD", help="Set these fields back to their defaults.")
    def update(which: str, file: Any, clear: list[str] | None, **flags: Any) -> None:
        current, saved = call("GET", path, which), document(file)
        # So that the file which created it can also update it.
        for name in ("name", "sender") if key == "NAME" else ():
            if name in saved and saved[name] == current.get(name):
                del saved[name]
        body = _body(saved, flags, current) | {name.replace("-", "_"): None for name in clear or []}
        if not body:
            raise click.UsageError("Say what to change.")
        output.details(call("PATCH", path, which, body=body))

    @group.command(help=f"Remove one {noun}.")
    @options(which, yes_option)
    def rm(which: str, yes: bool) -> None:
        confirm(f"Remove the {noun} {which}?", yes)
        call("DELETE", path, which)
        output.note(f"Removed {which}.")

    return group


def _body(saved: dict[str, Any], flags: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    for flag, value in given(flags).items():
        name, _, part = flag.partition("__")
        # The other parts stay: a rule that lost one of its conditions would match more TPUs.
        whole = saved.get(name, current.get(name))
        saved[name] = (whole if isinstance(whole, dict) else {}) | {part: value} if part else value
    return saved
