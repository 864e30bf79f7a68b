"""The arguments and habits that commands share."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

import tpuyard
from tpuyard.cli import output
from tpuyard.errors import YardError

if TYPE_CHECKING:
    from tpuyard import Yard

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]

PATIENCE = 2.0  # somebody is watching, and would rather hear that the service is down


class Group(click.Group):
    """Also understands gcloud's words."""

    ALIASES = {"list": "ls", "describe": "show", "delete": "rm"}

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return super().get_command(context, self.ALIASES.get(name, name))


def connect() -> Yard:
    context = click.get_current_context()
    if not context.obj:
        context.obj = context.with_resource(tpuyard.Yard(patience=PATIENCE))
    yard: Yard = context.obj
    return yard


def call(method: str, *path: str, body: object = None, **query: Any) -> Any:
    from tpuyard.transport import path_of

    return connect().api.call(method, path_of(*path), body, query=query)


def items(*path: str, **query: Any) -> Any:
    from tpuyard.transport import path_of

    return connect().api.items(path_of(*path), **query)


def given(fields: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed. The rest is left to the service."""
    return {name: value for name, value in fields.items() if value is not None and value != ()}


def document(file: Any) -> dict[str, Any]:
    from tpuyard import documents

    return documents.read(file) if file else {}


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline()
    if not answer:
        click.echo(err=True)
        raise YardError("Nothing was changed, since nobody answered. In a script, pass --yes.")
    if answer.strip().lower() not in ("y", "yes"):
        raise YardError("Nothing was changed.")


def options(*decorators: Decorator) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def text_option(*names: str, metavar: str = "TEXT", help: str) -> Decorator:
    return click.option(*names, metavar=metavar, help=help)


def switch(name: str, help: str) -> Decorator:
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def list_option(*names: str, metavar: str, help: str) -> Decorator:
    """May be repeated, or hold commas. Given as an empty text, it is an empty list."""

    def split(_: object, __: object, texts: tuple[str, ...]) -> list[str] | None:
        return [word.strip() for text in texts for word in text.split(",") if word.strip()] if texts else None

    return click.option(*names, multiple=True, callback=split, metavar=f"{metavar},...", help=help)


def pairs_option(*names: str, help: str, metavar: str = "KEY=VALUE,...") -> Decorator:
    return click.option(*names, multiple=True, callback=_pairs, metavar=metavar, help=help)


def _pairs(_: object, __: object, texts: tuple[str, ...]) -> dict[str, str] | None:
    pairs: dict[str, str] = {}
    for text in filter(None, texts):
        for pair in re.split(r",(?=\s*[\w.-]+=)", text):  # any other comma belongs to a value
            key, equals, value = pair.partition("=")
            if not (equals and key.strip()):
                raise click.BadParameter("write KEY=VALUE")
            if key.strip() in pairs:
                raise click.BadParameter(f"{key.strip()!r} is given twice")
            pairs[key.strip()] = value
    return pairs if texts else None


def _seconds(_: object, __: object, text: str | None) -> float | None:
    if text is None:
        return None
    from tpuyard.models.fields import span

    try:
        return span(text.strip().lower()).total_seconds()
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def complete_name(_: object, __: object, start: str) -> list[str]:
    try:
        with tpuyard.Yard(patience=0) as yard:
            return [tpu.name for tpu in yard.tpus() if tpu.name.startswith(start)]
    except YardError:
        return []


name_argument = click.argument("name", shell_complete=complete_name)
file_option = click.option(
    "--file", "-f", type=click.File("rb"), metavar="FILE", help="Fields in YAML or JSON. Flags outrank them."
)
yes_option = click.option("--yes", "-y", "--quiet", is_flag=True, help="Do not ask first.")
limit_option = click.option(
    "--limit", type=click.IntRange(1), default=50, metavar="N", help="Show the newest N.  [default: 50]"
)
timeout_option = click.option(
    "--timeout", callback=_seconds, metavar="DURATION", help="Stop waiting after this long, and fail."
)
wait_options = options(
    click.option("--no-wait", "--async", "no_wait", is_flag=True, help="Return once it is accepted."),
    timeout_option,
    output.json_option,
)
