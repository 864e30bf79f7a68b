"""Changing and deleting TPUs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.batch import Batch, summary
from tpuyard.cli.common import (
    Decorator,
    call,
    complete_name,
    confirm,
    connect,
    list_option,
    name_argument,
    options,
    pairs_option,
    text_option,
    wait_options,
    yes_option,
)
from tpuyard.cli.looking import TPU_COLUMNS, as_rows
from tpuyard.cli.request import change_options, request_from

if TYPE_CHECKING:
    from tpuyard import Yard
    from tpuyard.models.tpus import Accepted, Tpu

Labels = dict[str, str] | None

choice_options = options(
    click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=complete_name),
    pairs_option("--label", "--labels", "labels", help="In place of names: your TPUs with all these labels."),
    click.option("--all-owners", is_flag=True, help="With --label, for admins: everybody's TPUs."),
    yes_option,
)


@click.command()
@choice_options
@wait_options
def rm(
    names: tuple[str, ...], labels: Labels, all_owners: bool, yes: bool, no_wait: bool, timeout: float | None
) -> None:
    """Delete TPUs, and wait until nothing is left of them."""
    yard, batch = connect(), Batch(single=len(names) == 1)
    tpus = _chosen(yard, batch, names, labels, all_owners)
    if labels or not yes:
        _agree("Delete", [tpu for tpu in tpus if not tpu.ended_at], yes)
    batch.send(tpus, lambda tpu: yard.delete(tpu).tpu)
    if not no_wait:
        batch.wait(yard.wait_until_ended, timeout)
    batch.report()


@click.command()
@choice_options
@click.option("--by", metavar="DURATION", help="How much longer, such as 2h. May also follow the names.")
@output.json_option
def extend(names: tuple[str, ...], labels: Labels, all_owners: bool, yes: bool, by: str | None) -> None:
    """Give TPUs more time."""
    if not by and names and names[-1][:1].isdigit():  # no name begins with a digit
        names, by = names[:-1], names[-1]
    if not by:
        raise click.UsageError("Say how much longer, as in --by 2h.")
    yard, batch = connect(), Batch(single=len(names) == 1)
    tpus = _chosen(yard, batch, names, labels, all_owners)
    if labels:
        tpus = [tpu for tpu in tpus if tpu.state != "deleting" and tpu.request.ttl != "never"]
        _agree(f"Add {by} to", tpus, yes)
    batch.send(tpus, lambda tpu: yard.extend(tpu, by))
    batch.report()


@click.command()
@name_argument
@change_options
@pairs_option("--update-labels", help="Add or change these labels, and keep the rest.")
@list_option("--remove-labels", metavar="KEY", help="Remove these labels, and keep the rest.")
@list_option("--clear", metavar="FIELD", help="Remove idle_timeout, stop_at, start_at or callback_url.")
@text_option("--owner", metavar="USER", help="For admins: move it to this user.")
@wait_options
def update(
    name: str,
    update_labels: Labels,
    remove_labels: list[str] | None,
    clear: list[str] | None,
    no_wait: bool,
    timeout: float | None,
    **flags: Any,
) -> None:
    """Change a TPU's labels, schedule, owner and the like."""
    from tpuyard.models.request import REMOVABLE

    yard, fields = connect(), request_from(flags)
    for field in (each.replace("-", "_") for each in clear or []):
        if field not in REMOVABLE or fields.get(field):
            raise click.UsageError(f"--clear takes {', '.join(REMOVABLE)}, and none that is also set.")
        fields[field] = None
    tpu = yard.get(name)
    if update_labels or remove_labels:
        labels = fields.get("labels", tpu.request.labels) | (update_labels or {})
        fields["labels"] = {key: value for key, value in labels.items() if key not in (remove_labels or [])}
    if not fields:
        raise click.UsageError("Say what to change.")
    _follow(yard, yard.update(tpu, **fields), no_wait, timeout)


@click.command()
@click.option("--from", "leaver", required=True, metavar="USER", help="Who has them. They may be removed.")
@click.option("--to", required=True, metavar="USER", help="Who gets them.")
@options(yes_option, output.json_option)
def move(leaver: str, to: str, yes: bool) -> None:
    """Give all of one user's TPUs to another."""
    if not leaver.strip():  # it would match everybody
        raise click.UsageError("--from needs a user's name.")
    yard, batch = connect(), Batch(single=False)
    tpus = [tpu for tpu in yard.tpus(owner=leaver) if tpu.state != "deleting"]
    if not tpus:
        output.note(f"{leaver} has no TPUs.")
    _agree(f"Give {to}", tpus, yes)
    batch.send(tpus, lambda tpu: yard.update(tpu, owner=to).tpu)
    batch.report()


@click.command()
@name_argument
@output.json_option
def heartbeat(name: str) -> None:
    """Say that a TPU is still in use."""
    tpu = connect().heartbeat(name)
    output.say(tpu, summary(tpu))


@click.command()
@name_argument
@yes_option
@output.json_option
def release(name: str, yes: bool) -> None:
    """Stop managing a TPU, without deleting it."""
    yard = connect()
    tpu = yard.get(name)
    confirm(f"{tpu.name} will keep running, and will never expire. Release it?", yes)
    tpu = yard.release(tpu)
    output.say(tpu, summary(tpu))


def _action(verb: str, help: str, *own_options: Decorator) -> click.Command:
    @click.command(verb, help=help)
    @options(name_argument, *own_options, wait_options)
    def command(name: str, no_wait: bool, timeout: float | None, **arguments: str) -> None:
        yard = connect()
        _follow(yard, yard.act(name, verb, **arguments), no_wait, timeout)

    return command


def _follow(yard: Yard, accepted: Accepted, no_wait: bool, timeout: float | None) -> None:
    batch = Batch(single=True)
    batch.keep(accepted.tpu)
    if not no_wait:
        batch.wait(lambda _, **how: yard.wait_for_job(accepted, **how), timeout)
    batch.report()


def _chosen(yard: Yard, batch: Batch, names: tuple[str, ...], labels: Labels, all_owners: bool) -> list[Tpu]:
    """Names become ids here, so that the TPUs that are changed are those that were shown."""
    if bool(names) == bool(labels):
        raise click.UsageError("Give either the NAME of each TPU, or --label KEY=VALUE.")
    if names:
        found = Batch(single=False)
        found.send(names, yard.get)
        batch.errors += found.errors
        return list(found.tpus.values())
    me = call("GET", "me")
    if all_owners and me["role"] != "admin":
        raise click.UsageError("Only an admin may use --all-owners.")
    matching = list(yard.tpus(labels=labels))
    chosen = [tpu for tpu in matching if all_owners or tpu.owner == me["name"]]
    if others := len(matching) - len(chosen):
        hint = " To include them, add --all-owners." if me["role"] == "admin" else ""
        output.note(f"Leaving out {others} of other people's.{hint}")
    if not chosen:
        output.note("None of your TPUs has those labels.")
    return chosen


def _agree(verb: str, tpus: list[Tpu], yes: bool) -> None:
    if tpus:
        output.table(as_rows(tpus, table=True), TPU_COLUMNS, err=True)
        confirm(f"{verb} {tpus[0].name if len(tpus) == 1 else f'these {len(tpus)} TPUs'}?", yes)


COMMANDS = [
    extend,
    rm,
    _action("stop", "Stop a TPU. It still expires."),
    _action("start", "Start a stopped TPU."),
    update,
    heartbeat,
    move,
    _action("reset", "Restart the nodes of a queued TPU."),
    _action(
        "reimage",
        "Give a TPU Node another TensorFlow version.",
        click.option("--version", "--tensorflow-version", "tensorflow_version", required=True),
    ),
    _action("perform-maintenance", "Start a TPU's upcoming maintenance now."),
    _action("simulate-maintenance", "Put a TPU through a maintenance event."),
    release,
]
