"""Nodes and queued resources that no TPU accounts for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.batch import Batch, summary
from tpuyard.cli.common import Group, call, confirm, connect, given, items, options, wait_options, yes_option
from tpuyard.cli.fleet import project_option, zone_option
from tpuyard.errors import Conflict, YardError

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu

COLUMNS = "name project zone type=accelerator_type state created_at $/hour=estimated_hourly_cost"

strays = Group("strays", help="Find, adopt and remove what no TPU accounts for.")


@strays.command()
@options(project_option, zone_option)
@click.option("--dead", is_flag=True, help="Only failed or suspended queued resources with no nodes.")
@output.json_option
def ls(dead: bool, **where: str | None) -> None:
    """List the strays that the last sweep found."""
    found = list(items("strays", dead=dead or None, **where))
    output.listing(found if output.wants_json() else map(_shortened, found), COLUMNS, "There are no strays.")
    for unread in call("GET", "strays", limit=1, **where)["unread_zones"]:
        output.note(f"Could not read {unread['zone']} of {unread['project']}: {unread['error']}")


@strays.command()
@click.argument("name")
@click.option("--ttl", required=True, metavar="DURATION", help="How long it lives from now, or never.")
@click.option("--owner", metavar="USER", help="By default, you.")
@options(yes_option, output.json_option)
def adopt(name: str, yes: bool, **fields: str | None) -> None:
    """Make a TPU of a stray. NAME is its name in the list, or its full resource name."""
    if "/" not in name:
        found = [stray["name"] for stray in items("strays") if _shortened(stray)["name"] == name]
        if len(found) != 1:
            raise YardError(f"Which one? {' or '.join(found)}" if found else f"There is no stray {name}.")
        name = found[0]
    try:
        tpu = _take("adopt", name, **given(fields))
    except Conflict as refusal:
        if "confirm" not in refusal.errors:
            raise
        output.note(refusal.errors["confirm"])
        confirm("Adopt it all the same?", yes)
        tpu = _take("adopt", name, confirm=True, **given(fields))
    output.say(tpu, summary(tpu))


@strays.command()
@click.option("--dead", is_flag=True, help="Failed or suspended queued resources with no nodes.")
@options(project_option, zone_option, yes_option, wait_options)
def rm(dead: bool, yes: bool, no_wait: bool, timeout: float | None, **where: str | None) -> None:
    """Remove dead queued resources, which hold quota and will never run."""
    if not dead:
        raise click.UsageError("Pass --dead. To delete any other stray, adopt it and then run `tpuyard rm`.")
    if found := list(items("strays", dead=True, **where)):
        output.table(map(_shortened, found), COLUMNS, err=True)
        confirm(f"Remove {'this one' if len(found) == 1 else f'these {len(found)}'}?", yes)
    else:
        output.note("There are no dead strays.")
    batch = Batch(single=False)
    batch.send(found, lambda stray: _take("remove-dead", stray["name"]))
    if not no_wait:
        batch.wait(connect().wait_until_ended, timeout)
    batch.report()


@strays.command()
def sweep() -> None:
    """Look for strays now."""
    call("POST", "strays", "sweep")
    output.note("The sweep has begun. `tpuyard strays ls` shows what it finds.")


def _take(how: str, name: str, **fields: Any) -> Tpu:
    from tpuyard.models.tpus import Tpu
    from tpuyard.replies import parse

    return parse(Tpu, call("POST", "strays", how, body={"name": name, **fields}))


def _shortened(stray: dict[str, Any]) -> dict[str, Any]:
    return stray | {"name": stray["name"].rpartition("/")[2]}
