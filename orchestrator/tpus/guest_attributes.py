"""What the hosts of a TPU have published, read from Google at each request."""

from functools import partial

from orchestrator.backends import kinds
from orchestrator.context import Context
from orchestrator.db import paging
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, NotFound
from orchestrator.model.resource import Condition
from orchestrator.tpus import present, queries
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import GuestAttribute, Page


def page(context: Context, viewer: Actor, ref: str, wanted: PageQuery) -> Page[GuestAttribute]:
    """By node, host and key. Empty while the TPU has no hosts that run."""
    with context.database.read() as connection:
        tpu = queries.tpu_record(connection, ref)
        attempts = queries.open_attempts(connection, [tpu.id])
    live = next((attempt for attempt in attempts if attempt.phase == Phase.LIVE), None)
    if live and (obstacle := kinds.obstacle("read-guest-attributes", live.kind)):
        raise Conflict(obstacle)
    if not live or not live.resource or live.resource.condition != Condition.READY:
        return Page(items=[])
    cursor, found = wanted.cursor or "", list[GuestAttribute]()
    for node in sorted(live.node_names):
        if node >= cursor.partition(" ")[0] and len(found) <= wanted.limit:
            found += sorted((each for each in _read(context, live, node) if _key(each) > cursor), key=_key)
    if not viewer.may_see_secrets(tpu.owner):
        found = list(map(present.without_output, found))
    return paging.page(found, wanted, _key)


def _read(context: Context, attempt: AttemptRecord, node: str) -> list[GuestAttribute]:
    call = partial(context.backends[attempt.api].guest_attributes, attempt.address, node)
    try:
        return context.lookups.ask((attempt.id, node), call, context.clock(), keep=None)
    except NotFound:  # nothing has been written, or the node has just gone
        return []


def _key(attribute: GuestAttribute) -> str:
    return f"{attribute.node} {attribute.worker:05} {attribute.namespace}/{attribute.key}"
