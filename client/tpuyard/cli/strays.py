"""Nodes and queued resources that no TPU accounts for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.batch import Batch, summary
from tpuyard.cli.common import (
    Group,
    call,
    confirm,
    connect,
    given,
    items,
    options,
    pairs_option,
    wait_options,
    yes_option,
)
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
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--all", "every", is_flag=True, help="In place of names: all but dead queued resources.")
@pairs_option("--label", "--labels", "labels", help="In place of names: those with all these labels.")
@options(project_option, zone_option)
@click.option("--ttl", required=True, metavar="DURATION", help="How long it lives from now, or never.")
@click.option("--owner-label", metavar="KEY", help="The label whose value names its owner.")
@click.option("--owner", metavar="USER", help="By default, you. With --owner-label: where that names nobody.")
@options(yes_option, output.json_option)
def adopt(
    names: tuple[str, ...], every: bool, labels: dict[str, str] | None, yes: bool, **fields: Any
) -> None:
    """Make TPUs of strays. NAME is a name in the list, or a full resource name."""
    if bool(names) == bool(every or labels):
        raise click.UsageError("Give either the NAME of each stray, or --all, or --label KEY=VALUE.")
    known = list(items("strays", project=fields.pop("project"), zone=fields.pop("zone")))
    if len(names) == 1:
        _adopt_one(_full_name(names[0], known), yes, fields)
        return
    chosen = [_full_name(name, known) for name in names] or _agreed(known, labels or {}, yes)
    adopted, batch = connect().adopt(*chosen, **fields), Batch(single=False)
    for tpu in adopted.items:
        batch.keep(tpu)
    batch.errors += [f"{name.rpartition('/')[2]}: {why}" for name, why in adopted.refused.items()]
    batch.report()


def _full_name(name: str, known: list[dict[str, Any]]) -> str:
    found = [name] if "/" in name else [each["name"] for each in known if _shortened(each)["name"] == name]
    if len(found) != 1:
        raise YardError(f"Which one? {' or '.join(found)}" if found else f"There is no stray {name}.")
    return found[0]


def _agreed(known: list[dict[str, Any]], labels: dict[str, str], yes: bool) -> list[str]:
    if found := [each for each in known if not each["dead"] and labels.items() <= each["labels"].items()]:
        output.table(map(_shortened, found), f"{COLUMNS} labels", err=True)
        confirm(f"Adopt {'this one' if len(found) == 1 else f'these {len(found)}'}?", yes)
    else:
        output.note("There are no such strays.")
    return [each["name"] for each in found]


def _adopt_one(name: str, yes: bool, fields: dict[str, Any]) -> None:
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
