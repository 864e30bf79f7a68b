"""TPUs: asking for them, reading them and changing them."""

from flask import Blueprint, request

from orchestrator.tpus import commands, guest_attributes, queries, ssh
from orchestrator.tpus.backstops import commit_removing_tasks
from orchestrator.tpus.plan import plan
from orchestrator.tpus.submit import submit
from orchestrator.tpus.summaries import summaries
from orchestrator.tpus.unit_of_work import commit_in_group
from tpuyard.models.people import Role
from tpuyard.models.plan import Plan
from tpuyard.models.queries import EventQuery, PageQuery, TpuQuery
from tpuyard.models.request import Extension, TpuChange, TpuRequest
from tpuyard.models.ssh import SshAccess
from tpuyard.models.summaries import SummaryQuery, TpuSummary
from tpuyard.models.tpus import Accepted, Attempt, Event, GuestAttribute, Page, Tpu
from web.access import allow
from web.api.endpoint import endpoint, json_object
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("tpus", __name__, url_prefix=f"{API}/tpus")


@blueprint.post("")
@allow(Role.MEMBER)
@endpoint(202, raw_body=TpuRequest, headers={"Idempotency-Key": "A repeat gets the same TPU and job."})
def create_tpu() -> Accepted:
    """Ask for a TPU

    The installation's defaults fill in what is left out, even the required fields.
    """
    caller, fields, key = actor(), json_object(), request.headers.get("Idempotency-Key")
    return commit_in_group(current_context(), lambda tx: submit(tx, caller, fields, key))


@blueprint.post("/-/plan")
@allow(Role.MEMBER)
@endpoint(raw_body=TpuRequest)
def plan_tpu() -> Plan:
    """See what a request would ask for, in which order and at what price

    Nothing is stored. What would be refused is refused here too.
    """
    fields = json_object()
    with writing() as tx:
        return plan(tx, actor(), fields)


@blueprint.get("")
@allow(Role.VIEWER)
@endpoint()
def list_tpus(query: TpuQuery) -> Page[Tpu]:
    """List TPUs, newest first"""
    with reading() as connection:
        return queries.tpus(connection, actor(), query, now())


@blueprint.get("/-/summaries")
@allow(Role.VIEWER)
@endpoint()
def list_summaries(query: SummaryQuery) -> Page[TpuSummary]:
    """List TPUs in brief, newest first

    For a whole fleet this is much quicker than the full list.
    """
    with reading() as connection:
        return summaries(connection, query)


@blueprint.get("/<ref>")
@allow(Role.VIEWER)
@endpoint()
def get_tpu(ref: str) -> Tpu:
    """Read a TPU, by id or by name"""
    with reading() as connection:
        return queries.tpu(connection, actor(), ref, now())


@blueprint.delete("/<ref>")
@allow(Role.MEMBER)
@endpoint(202)
def delete_tpu(ref: str) -> Accepted:
    """Delete a TPU, in any state

    By id, this is harmless to repeat.
    """
    with writing() as tx:
        return commands.delete(tx, actor(), ref)


@blueprint.patch("/<ref>")
@allow(Role.MEMBER)
@endpoint(202)
def change_tpu(ref: str, body: TpuChange) -> Accepted:
    """Replace a TPU's labels, metadata, tags, description or protection"""
    with writing() as tx:
        return commands.change(tx, actor(), ref, body)


@blueprint.post("/<ref>/extend")
@allow(Role.MEMBER)
@endpoint(headers={"Idempotency-Key": "A repeat does not extend it again."})
def extend_tpu(ref: str, body: Extension) -> Tpu:
    """Put off a TPU's expiry"""
    key = request.headers.get("Idempotency-Key")
    return commit_removing_tasks(
        current_context(), lambda tx: commands.extend(tx, actor(), ref, body.by, key)
    )


@blueprint.post("/<ref>/heartbeat")
@allow(Role.MEMBER)
@endpoint()
def send_heartbeat(ref: str) -> Tpu:
    """Say that a TPU is still in use"""
    with writing() as tx:
        return commands.heartbeat(tx, actor(), ref)


@blueprint.post("/<ref>/release")
@allow(Role.ADMIN)
@endpoint()
def release_tpu(ref: str) -> Tpu:
    """Stop managing a TPU without deleting it"""
    return commit_removing_tasks(current_context(), lambda tx: commands.release(tx, actor(), ref))


@blueprint.get("/<ref>/events")
@allow(Role.VIEWER)
@endpoint()
def list_events(ref: str, query: EventQuery) -> Page[Event]:
    """List a TPU's events, oldest first"""
    with reading() as connection:
        return queries.events(connection, ref, query)


@blueprint.get("/<ref>/attempts")
@allow(Role.VIEWER)
@endpoint()
def list_attempts(ref: str, query: PageQuery) -> Page[Attempt]:
    """List what Google was asked for on a TPU's behalf, newest first"""
    with reading() as connection:
        return queries.attempts(connection, ref, query, now())


@blueprint.get("/<ref>/guest-attributes")
@allow(Role.VIEWER)
@endpoint()
def list_guest_attributes(ref: str, query: PageQuery) -> Page[GuestAttribute]:
    """List what a TPU's hosts have published"""
    return guest_attributes.page(current_context(), actor(), ref, query)


@blueprint.get("/<ref>/ssh")
@allow(Role.VIEWER)
@endpoint()
def get_ssh_access(ref: str) -> SshAccess:
    """Read the account, addresses and host keys for plain ssh"""
    return ssh.access(current_context(), actor(), ref)
