"""Looking at TPUs and their jobs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.common import call, connect, items, limit_option, name_argument, pairs_option

if TYPE_CHECKING:
    from tpuyard.models.tpus import Node, Tpu

TPU_COLUMNS = "name type=accelerator_type model=provisioning_model zone state owner expires_at"
LINES_A_PAGE = 10_000


@click.command()
@click.option("--all", "-a", "everything", is_flag=True, help="Also those that have ended.")
@click.option("--state", metavar="STATE", help="Only those in this state.")
@click.option("--owner", metavar="USER", help="Only this user's.")
@click.option("--mine", is_flag=True, help="Only your own.")
@pairs_option("--label", "--labels", "labels", help="Only those with all of these labels.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Show the newest N.")
@output.json_option
def ls(
    everything: bool,
    state: str | None,
    owner: str | None,
    mine: bool,
    labels: dict[str, str] | None,
    limit: int | None,
) -> None:
    """List TPUs, newest first."""
    if mine and owner:
        raise click.UsageError("Give --mine or --owner, not both.")
    if mine:
        owner = call("GET", "me")["name"]
    label = [f"{key}={value}" for key, value in (labels or {}).items()]
    query = {"all": everything, "state": state, "owner": owner, "label": label}
    if output.wants_json():
        return output.say(list(islice(items("tpus", **query), limit)), "")
    brief = items("tpus", "-", "summaries", **query, limit=min(limit or LINES_A_PAGE, LINES_A_PAGE))
    rows = [each | _hardware(each) for each in islice(brief, limit)]
    why = [name for name in ("reason", "position") if any(row[name] for row in rows)]
    columns = TPU_COLUMNS.replace("state", " ".join(["state", *why]))
    return output.listing(rows, f"{columns} $/hour=estimated_hourly_cost", "There are no such TPUs.")


def as_rows(tpus: list[Tpu], table: bool = False) -> list[Any]:
    """For `TPU_COLUMNS`, unless it is for --json. A TPU that has nothing yet shows all that would do."""
    return [tpu if output.wants_json() and not table else _as_row(tpu) for tpu in tpus]


def _as_row(tpu: Tpu) -> output.Record:
    row = tpu.model_dump(mode="json", exclude={"request", "nodes", "results"}, warnings=False)
    return row | _hardware(row) | ({"expires_at": None} if tpu.ended_at else {})


def _hardware(tpu: output.Record) -> dict[str, str]:
    return {name: "|".join(tpu[f"{name}s"]) for name in ("accelerator_type", "provisioning_model")}


@click.command()
@name_argument
@output.json_option
def show(name: str) -> None:
    """Describe a TPU. NAME may be an id, here and everywhere."""
    tpu = connect().get(name)
    fields = tpu.model_dump(mode="json", warnings=False)
    asked = tpu.request.model_dump(mode="json", exclude_defaults=True, warnings=False)
    asked["metadata"] = list(tpu.request.metadata)  # the values may be long or secret: --json has them
    asked["startup_script"] = bool(tpu.request.startup_script) or None
    fields["nodes"] = "\n".join(line for node in tpu.nodes for line in _node_lines(node))
    fields["results"] = "\n".join(
        f"{host.node}, worker {host.worker}: status {host.exit_status}" for host in tpu.results
    )
    if tpu.ended_at:
        del fields["expires_at"]
    elif tpu.ends_by:
        fields["ends_by"] = f"{output.relative(tpu.ends_by)}, even if tpuyard is down"
    elif tpu.nodes:
        fields["ends_by"] = "nothing ends it while tpuyard is down"
    del fields["request"], fields["hourly_price"]
    for name in ("accelerator_type", "provisioning_model", "project", "runtime_version"):
        if (got := fields[name]) and (first := getattr(tpu.request, name)):
            asked[name] = got if got == first else f"{got} (first choice: {first})"
    asked["alternatives"] = "\n".join(
        " ".join(f"{key}={','.join(to) if isinstance(to, list) else to}" for key, to in each.items())
        for each in asked.get("alternatives", [])
    )
    output.details(tpu, fields | asked)


def _node_lines(node: Node) -> Iterator[str]:
    addresses = " ".join(host.external_ip or host.ip_address for host in node.endpoints)
    yield f"{node.name.rpartition('/')[2]}  {node.state}  {addresses}"
    if node.health not in (None, "HEALTHY") or node.health_description:
        yield "  health: " + ": ".join(filter(None, [node.health, node.health_description]))
    for symptom in node.symptoms:
        where = f" on worker {symptom.worker_id}" if symptom.worker_id else ""
        yield f"  symptom: {symptom.type}{where}, {output.relative(symptom.created_at)}: {symptom.details}"
    if due := node.upcoming_maintenance:
        window = f" from {due.window_start_time} to {due.window_end_time}" if due.window_start_time else ""
        yield f"  maintenance: {due.type}, {due.status}{window}"
        if due.can_reschedule and due.status == "PENDING":
            yield "  `tpuyard perform-maintenance` starts it now."


@click.command()
@name_argument
@output.json_option
def events(name: str) -> None:
    """Tell a TPU's history."""
    output.listing(connect().events(name), "time=at event=type actor message")


@click.command()
@name_argument
@output.json_option
def attempts(name: str) -> None:
    """List what was asked of Google for a TPU."""
    output.listing(
        connect().attempts(name),
        "name type=accelerator_type model=provisioning_model zone phase outcome created_at message",
    )


@click.command()
@name_argument
@output.json_option
def guest_attributes(name: str) -> None:
    """List what a TPU's hosts have reported."""
    output.listing(connect().guest_attributes(name), "node worker namespace key value")


@click.command()
@click.argument("name", required=False)
@click.option("--kind", metavar="KIND", help="Such as provision, teardown or stop.")
@click.option("--state", metavar="STATE", help="Such as running or failed.")
@limit_option
@output.json_option
def jobs(name: str | None, limit: int, **query: str | None) -> None:
    """List jobs: all, or those of one TPU."""
    output.listing(islice(items("jobs", tpu=name, **query), limit), "id kind state tries created_at error")


@click.command()
@click.argument("id")
@output.json_option
def job(id: str) -> None:
    """Describe a job, with Google's operations."""
    found = call("GET", "jobs", id)
    operations = "\n".join(
        f"{each['name']}: {each['error'] or ('done' if each['done'] else 'running')}"
        for each in found["operations"]
    )
    output.details(found, found | {"operations": operations})


COMMANDS = [ls, show, events, attempts, guest_attributes, jobs, job]
