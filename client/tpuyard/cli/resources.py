"""The five commands that every kind of saved thing has: ls, show, create, update and rm."""

from collections.abc import Callable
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
    next_step: Callable[[dict[str, Any]], str] | None = None,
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
        created = call("POST", path, body=_body(document(file), flags, {}))
        output.details(created)
        if next_step:
            output.note(next_step(created))

    @group.command(help=f"Change the given fields of one {noun}.")
    @options(which, fields, file_option, output.json_option)
    @list_option("--clear", metavar="FIELD", help="Set these fields back to their defaults.")
    def update(which: str, file: Any, clear: list[str] | None, **flags: Any) -> None:
        cleared = dict.fromkeys(name.replace("-", "_") for name in clear or [])
        if both := cleared.keys() & {flag.partition("__")[0] for flag in given(flags)}:
            raise click.UsageError(f"{', '.join(sorted(both))} cannot be both set and cleared.")
        current = call("GET", path, which)
        body = _body(_changes(path, document(file), current), flags, current) | cleared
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


def _changes(path: str, saved: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """The file that created a thing, or what `show --json` printed, without what an update cannot hold."""
    from pydantic import BaseModel

    from tpuyard.models import cleanup, hooks, people

    models: dict[str, tuple[type[BaseModel], type[BaseModel]]] = {
        "users": (people.NewUser, people.UserChange),
        "tokens": (people.NewToken, people.TokenChange),
        "offers": (people.NewOffer, people.NewOffer),
        "cleanup-rules": (cleanup.NewCleanupRule, cleanup.CleanupRuleChange),
        "hooks": (hooks.NewHook, hooks.HookChange),
    }
    at_creation, changeable = (model.model_fields.keys() for model in models[path])
    set_by_service = current.keys() - at_creation
    # One that differs, such as a new name, is sent, so that the service refuses it.
    fixed = {name for name in at_creation - changeable if saved.get(name) == current.get(name)}
    return {name: value for name, value in saved.items() if name not in set_by_service | fixed}


def _body(saved: dict[str, Any], flags: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    for flag, value in given(flags).items():
        name, _, part = flag.partition("__")
        # The other parts stay: a rule that lost one of its conditions would match more TPUs.
        whole = saved.get(name, current.get(name))
        saved[name] = (whole if isinstance(whole, dict) else {}) | {part: value} if part else value
    return saved
