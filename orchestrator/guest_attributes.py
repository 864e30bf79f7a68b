"""What the hosts of a TPU have published, read from Google at each request."""

from functools import partial

from orchestrator import present, queries
from orchestrator.cloud.values import Condition, Kind
from orchestrator.people.actor import Actor
from orchestrator.refusals import Conflict, NotFound
from orchestrator.store.tables.records import AttemptRecord, Phase
from orchestrator.yard import Yard
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import GuestAttribute, Page


def page(yard: Yard, viewer: Actor, ref: str, wanted: PageQuery) -> Page[GuestAttribute]:
    """By node, host and key. Empty while the TPU has no hosts that run."""
    with yard.database.read() as connection:
        tpu = queries.tpu_record(connection, ref)
        attempts = queries.open_attempts(connection, [tpu.id])
    live = next((attempt for attempt in attempts if attempt.phase == Phase.LIVE), None)
    if live and live.kind == Kind.V1_NODE:
        raise Conflict("A v1 TPU Node has no guest attributes.")
    if not live or not live.resource or live.resource.condition != Condition.READY:
        return Page(items=[])
    cursor, found = wanted.cursor or "", list[GuestAttribute]()
    for node in sorted(live.node_names):
        if node >= cursor.partition(" ")[0] and len(found) <= wanted.limit:
            found += sorted((each for each in _read(yard, live, node) if _key(each) > cursor), key=_key)
    if not viewer.may_see_secrets(tpu.owner):
        found = list(map(present.without_output, found))
    return queries.page(found, wanted, _key)


def _read(yard: Yard, attempt: AttemptRecord, node: str) -> list[GuestAttribute]:
    call = partial(yard.gateway.guest_attributes, attempt.address, node)
    try:
        return yard.lookups.ask((attempt.id, node), call, yard.clock(), keep=None)
    except NotFound:  # nothing has been written, or the node has just gone
        return []


def _key(attribute: GuestAttribute) -> str:
    return f"{attribute.node} {attribute.worker:05} {attribute.namespace}/{attribute.key}"
