"""The fleet as a whole: what Google offers, what is to be had, what it costs, and what went wrong."""

import re
from itertools import islice

import click

from tpuyard.cli import output, planning
from tpuyard.cli.common import call, items, limit_option, list_option, options, text_option

project_option = text_option("--project", metavar="PROJECT", help="The Google Cloud project.")
zone_option = text_option("--zone", metavar="ZONE", help="Only this zone.")


@click.command()
@click.argument("type", required=False)
@text_option("--zone", metavar="ZONE", help="A zone, a region or a pattern such as 'europe-*'.")
@text_option("--provisioning-model", metavar="MODEL", help="Only this model, such as spot.")
@options(project_option, output.json_option)
def accelerator_types(
    type: str | None, zone: str | None, project: str | None, provisioning_model: str | None
) -> None:
    """Show where a TYPE can be had, and for how much.

    TYPE may be a pattern, such as 'v6e-*'. Without it, each generation gets one row.
    With one zone and no model, it shows Google's list for that zone.
    """
    is_filtered = provisioning_model or "*" in (type or "")
    if zone and re.fullmatch(r"\w+-\w+-\w+", zone.strip()) and not is_filtered:
        _show_entries(("zones", zone, "accelerator-types"), type, project, "id chips topologies")
    else:
        planning.show_availability(type, zone=zone, project=project, provisioning_model=provisioning_model)


def _show_entries(path: tuple[str, ...], id: str | None, project: str | None, columns: str) -> None:
    if id:
        output.details(call("GET", *path, id, project=project))
    else:
        output.listing(items(*path, project=project), columns)


def _catalogue(kind: str, help: str, columns: str = "id") -> click.Command:
    in_zone = [] if kind == "zones" else [click.option("--zone", required=True, metavar="ZONE")]
    by_id = [] if kind == "reservations" else [click.argument("id", required=False)]

    @click.command(kind, help=help)
    @options(*by_id, *in_zone, project_option, output.json_option)
    def command(project: str | None, zone: str | None = None, id: str | None = None) -> None:
        _show_entries((kind,) if zone is None else ("zones", zone, kind), id, project, columns)

    return command


@click.command()
@options(project_option, zone_option)
@text_option("--accelerator-type", metavar="TYPE", help="Only this type.")
@text_option("--provisioning-model", metavar="MODEL", help="Only this model.")
@output.json_option
def capacity(**query: str | None) -> None:
    """Show what each zone last answered."""
    columns = "project zone type=accelerator_type model=provisioning_model api status seen_at waiting"
    output.listing(items("capacity", **query), columns, "No zone has been asked yet.")


@click.command()
@list_option(
    "--by", metavar="WHAT", help="One or two of owner, offer, type, day and month.  [default: owner]"
)
@text_option("--label", metavar="KEY", help="A row for each value of this label.")
@text_option("--owner", metavar="USER", help="Only this user's TPUs.")
@text_option(
    "--since", metavar="YYYY-MM-DD", help="The first day. By default, thirty days or twelve months ago."
)
@text_option("--until", metavar="YYYY-MM-DD", help="The last day.")
@click.option("--csv", is_flag=True, help="Print CSV.")
@output.json_option
def spend(csv: bool, by: list[str] | None, **query: str | None) -> None:
    """Estimate what was spent."""
    names = [*(by or []), *(["label"] if query["label"] and "label" not in (by or []) else [])] or ["owner"]
    if csv and not output.wants_json():
        return click.echo(call("GET", "spend.csv", by=",".join(names), **query), nl=False)
    report = call("GET", "spend", by=",".join(names), **query)
    if output.wants_json():
        return output.say(report, "")
    rows = [*report["items"], {"group": ["(total)"], **report["total"]}]
    rows = [row | dict(zip(names, row["group"], strict=False)) for row in rows]
    keys = " ".join(f"{report['label']}=label" if name == "label" else name for name in names)
    saved = "saved" if any(row["saved"] for row in rows) else ""
    output.table(rows, f"{keys} chip_hours estimated_cost {saved}")
    cut = " Only the dearest rows are listed: --csv has them all." if report["truncated"] else ""
    return output.note(f"From {report['since']} to {report['until']}, in UTC.{cut}")


@click.command()
@output.json_option
def budgets() -> None:
    """Show what is spent, committed and left this month."""
    output.listing(items("budgets"), "name budget spent committed left", "No budget is set.")


@click.command()
@output.json_option
def alarms() -> None:
    """List what needs a person. Exits with 1 if anything does."""
    found = list(items("alarms"))
    output.listing(found, "kind message", "There are no alarms.")
    click.get_current_context().exit(1 if found else 0)


@click.command()
@text_option("--actor", metavar="NAME", help="A user, hook or cleanup rule.")
@text_option("--type", metavar="TYPE", help="Such as user.removed, or user.")
@text_option("--tpu", metavar="NAME", help="Only this TPU.")
@options(limit_option, output.json_option)
def audit(limit: int, **query: str | None) -> None:
    """List who did what, newest first."""
    output.listing(islice(items("audit", **query), limit), "time=at actor event=type tpu=tpu_name message")


COMMANDS = [
    capacity,
    spend,
    budgets,
    alarms,
    audit,
    _catalogue("zones", "List the zones that have TPUs."),
    accelerator_types,
    _catalogue("runtime-versions", "List a zone's software images."),
    _catalogue("tensorflow-versions", "List a zone's versions for TPU Nodes."),
    _catalogue(
        "reservations", "List a zone's reservations.", "id state accelerator_type size capacity_units"
    ),
]
