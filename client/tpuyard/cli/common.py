"""The arguments and habits that commands share."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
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
    """Also understands gcloud's words, and refuses a flag that is given twice where only one value counts."""

    ALIASES = {"list": "ls", "describe": "show", "delete": "rm"}
    # The nearest spelling would mislead: that of `status` is `start`.
    GUESSES = {
        **dict.fromkeys(("status", "ps", "get"), "To see a TPU, use `show` or `ls`, and for a run, `runs`."),
        **dict.fromkeys(("kill", "down"), "To end a run, use `cancel`, and for a TPU, `rm`."),
        **dict.fromkeys(("submit", "launch", "exec"), "To run a command, use `run`."),
        **dict.fromkeys(
            (
                *("demo", "up", "web", "worker", "scheduler", "emulator"),
                *("migrate", "doctor", "backup", "restore", "resume", "admin-token"),
            ),
            "It comes with the service, and only the client is installed here.",
        ),
    }

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return super().get_command(context, self.ALIASES.get(name, name))

    def resolve_command(
        self, context: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        guessable = not (context.parent or context.resilient_parsing or args[0] in self.commands)
        if guessable and args[0] in self.GUESSES:
            raise click.UsageError(f"No such command {args[0]!r}. {self.GUESSES[args[0]]}", context)
        name, command, rest = super().resolve_command(context, args)
        context.meta["command"] = command  # its flags are named in errors, after its context has gone
        if command and not context.resilient_parsing:
            _refuse_repeats(click.Context(command, context, name, **command.context_settings), rest)
        return name, command, rest


def _refuse_repeats(context: click.Context, args: list[str]) -> None:
    _, _, typed = context.command.make_parser(context).parse_args(list(args))
    for option, times in Counter(typed).items():
        if times == 1 or not isinstance(option, click.Option) or option.multiple:
            continue
        if option.secondary_opts or not option.is_flag:  # a second --yes changes nothing
            names = " or ".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"{names} is given twice. Give it once.", context)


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


def pairs_option(*names: str, help: str, metavar: str = "KEY=VALUE,...", split: bool = True) -> Decorator:
    """May be repeated. With `split`, one may also hold several pairs."""

    def read(_: object, __: object, texts: tuple[str, ...]) -> dict[str, str] | None:
        return read_pairs(texts, split) if texts else None

    return click.option(*names, multiple=True, callback=read, metavar=metavar, help=help)


def read_pairs(texts: Iterable[str], split: bool = True) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in filter(None, texts):
        for pair in _split_pairs(text) if split else [text]:
            key, equals, value = pair.partition("=")
            if not (equals and key.strip()):
                raise click.BadParameter("write KEY=VALUE")
            if key.strip() in pairs:
                raise click.BadParameter(f"{key.strip()!r} is given twice")
            pairs[key.strip()] = value
    return pairs


def _split_pairs(text: str) -> list[str]:
    if chosen := re.match(r"\^([^^]+)\^", text):  # gcloud's way to choose another separator
        return text[chosen.end() :].split(chosen[1])
    pairs = re.split(r",(?=\s*[\w.-]+=)", text)  # any other comma belongs to a value
    for pair, following in pairwise(pairs):
        key, _, value = (part.strip() for part in pair.partition("="))
        if key.endswith("-script") or len(value.split()) > 1:
            raise click.BadParameter(
                f"',{following.partition('=')[0]}=' may be part of the value of {key}, or begin another key. "
                "For another key, repeat the flag. To keep the comma, begin with another separator, "
                "as in '^|||^KEY=VALUE', or use --metadata-from-file."
            )
    return pairs


def _seconds(_: object, __: object, text: str | None) -> float | None:
    if text is None:
        return None
    from tpuyard.models.fields import parse_duration

    try:
        return parse_duration(text.strip()).total_seconds()
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def complete_name(_: object, __: object, start: str) -> list[str]:
    try:
        with tpuyard.Yard(patience=0) as yard:
            found = yard.api.items("/tpus/-/summaries", name=start or None)
            return [tpu["name"] for tpu in found if tpu["name"].startswith(start)]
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
