"""What the owner of a TPU needs to log in to it with plain ssh."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

import structlog

from orchestrator.backends import projects
from orchestrator.context import Context
from orchestrator.db.tables.records import AttemptRecord, Phase, TpuRecord
from orchestrator.model import reports
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, NotFound, Refusal
from orchestrator.model.resource import Condition, last_part
from orchestrator.tpus import queries
from tpuyard.models.ssh import SshAccess, SshHost, public_key
from tpuyard.models.tpus import Node

HOST_KEYS = "hostkeys"
RANKS_KEPT = timedelta(minutes=1)

log = structlog.get_logger()


def access(context: Context, viewer: Actor, ref: str) -> SshAccess:
    with context.database.read() as connection:
        tpu = queries.tpu_record(connection, ref)
        attempts = queries.open_attempts(connection, [tpu.id])
    live = next((attempt for attempt in attempts if attempt.phase == Phase.LIVE), None)
    if not live or not live.resource or live.resource.condition != Condition.READY:
        raise Conflict(f"{tpu.name} is {tpu.state}, so it has no hosts to log in to.")
    answer = SshAccess(hosts=[])
    if not tpu.login or tpu.login.owner != viewer.name:
        answer.reason = "It has none of your ssh keys."
    elif _uses_os_login(context, tpu, live.project):
        answer.reason = "It uses OS Login, under which hosts ignore your ssh keys."
    else:
        answer.user = tpu.login.user
    for index, node in enumerate(live.resource.nodes):
        keys = _host_keys(context, live, last_part(node.name)) if answer.user else []
        order = _in_order_of_rank(context, live, node)
        answer.by_rank &= order is not None
        for worker, place in enumerate(order or range(len(node.endpoints))):
            answer.hosts.append(
                SshHost(
                    **node.endpoints[place].model_dump(include={"instance", "ip_address", "external_ip"}),
                    node=index,
                    worker=worker,
                    host_keys=[key for of, key in keys if of == place],
                )
            )
    return answer


def _in_order_of_rank(context: Context, attempt: AttemptRecord, node: Node) -> list[int] | None:
    """The places of the node's endpoints. Where Google does not tell ranks, each host's agent must have."""
    places, name = list(range(len(node.endpoints))), last_part(node.name)
    if len(places) < 2 or not node.endpoints[0].instance:
        return places
    call = partial(context.backends[attempt.api].guest_attributes, attempt.address, name, reports.NAMESPACE)
    try:
        attributes = context.lookups.ask((attempt.id, "ranks"), call, context.clock(), RANKS_KEPT)
    except Refusal as error:  # this must not keep anybody from logging in
        log.warning("ranks.unread", name=name, error=str(error))
        return None
    by_rank = {each.proof.rank: place for place, each in reports.parse(attributes).items() if each.proof}
    return [by_rank[rank] for rank in places] if sorted(by_rank) == places else None


def _uses_os_login(context: Context, tpu: TpuRecord, project: str) -> bool:
    value = tpu.request.metadata.get(projects.OS_LOGIN)
    if value is None and context.backends.rest.available:
        call = partial(projects.os_login, context.backends.rest, project)
        try:
            value = context.lookups.ask(("os_login", project), call, context.clock(), timedelta(minutes=5))
        except Refusal as error:  # the service need not have this right, and OS Login is off by default
            log.warning("os_login.unread", project=project, error=str(error))
    return (value or "").strip().lower() in ("true", "1", "y", "yes")


def _host_keys(context: Context, attempt: AttemptRecord, node: str) -> list[tuple[int, str]]:
    """With each host's number. Any program on a host can write these, so only what is a key is passed on."""
    call = partial(context.backends[attempt.api].guest_attributes, attempt.address, node, HOST_KEYS)
    keys = []
    with suppress(NotFound):  # nothing has been written yet
        for each in context.lookups.ask((attempt.id, node, HOST_KEYS), call, context.clock(), keep=None):
            with suppress(ValueError):
                keys.append((each.worker, " ".join(public_key(f"{each.key} {each.value}").split()[:2])))
    return keys
