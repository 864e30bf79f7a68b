"""The service's side of the agent's calls. Each may be repeated, and none ever causes a call to Google."""

import hashlib
from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field
from sqlalchemy import Connection, bindparam, select

from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.runs import HostRecord, Progress, RunRecord, Step, host_addresses, hosts
from orchestrator.model.errors import Conflict, NotFound, Refusal
from orchestrator.model.wakeups import Queue, Wakeup
from orchestrator.runs import logs, queries, secrets, uploads
from orchestrator.runs.advance import LockedTpu
from orchestrator.runs.rules import at_boot, ordered
from orchestrator.tpus.unit_of_work import UnitOfWork, commit_in_group

NO_ORDERS = "none"

_BY_DIGEST = select(hosts, tpus.c.held).join_from(hosts, tpus).where(hosts.c.digest == bindparam("digest"))
_TAGS = (
    select(*hosts.c["digest", "run_id", "try_number", "step", "set_up"], tpus.c.held)
    .join_from(hosts, tpus)
    .where(hosts.c.digest.in_(bindparam("digests")))
)
_HEARD = hosts.update().where(hosts.c.digest == bindparam("known"))
_PROGRESS_ORDER = [None, *Progress]


class UnknownHost(Refusal):
    status = 401

    def __init__(self) -> None:
        super().__init__("This key is not that of a TPU's host, or its proof has not been read yet.")


class Caller(HostRecord):
    held: bool


class TryOrder(BaseModel):
    id: str
    step: Step
    upload: str | None = None
    command: str | None = None
    env: dict[str, str] = {}
    secrets: dict[str, str] = {}


class Orders(BaseModel):
    tag: str
    won: bool = True  # only the hosts of the attempt that won are ever known
    report: bool = False
    """Asks for the host's report again: a late copy of an earlier one, or a restore, can undo its `setup`."""
    try_: TryOrder | None = Field(None, serialization_alias="try")


class TryReport(BaseModel):
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
    state: Progress
    exit_status: Annotated[int, Field(ge=0, le=255)] | None = None
    error: Annotated[str, Field(pattern=r"^[^\x00]*$")] | None = None
    offset: Annotated[int, Field(ge=0, lt=2**60)] = 0
    output: Base64Bytes = b""


class Report(BaseModel):
    address: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,255}$")]
    setup: Literal["held", "running", "done"]
    try_: TryReport | None = Field(None, alias="try")


class Piece(BaseModel):
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0


class Receipt(BaseModel):
    offset: int
    pause: float


def digest_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def orders(context: Context, key: str) -> Orders:
    with context.database.read() as connection:
        host = _caller(connection, key)
        tag = _tag(host.run_id, host.try_number, host.step, host.set_up, host.held)
        answer = Orders(tag=tag, report=not host.set_up)
        has_obeyed = host.step == Step.START and host.progress == Progress.RUNNING
        if host.is_busy and not has_obeyed and tag != NO_ORDERS:
            answer.try_ = _try_order(context, connection, host)
    _note_contact(context, host)
    return answer


def tags(context: Context, digests: list[str]) -> dict[str, str]:
    """The tag of each host's orders, for requests that are held until it changes."""
    with context.database.read() as connection:
        return {digest: _tag(*order) for digest, *order in connection.execute(_TAGS, {"digests": digests})}


def report(context: Context, key: str, reported: Report) -> Receipt:
    """Output alone is stored without the TPU's lock. Anything else also takes the run's next step."""
    with context.database.read() as connection:
        host = _caller(connection, key)
    of_try, before = reported.try_, vars(host).copy()
    _apply_report(context, host, reported)
    number = of_try and _try_number(host, of_try.id)
    has_changed = vars(host) != before
    offset = of_try.offset + len(of_try.output) if of_try else 0
    has_output = bool(of_try and number and of_try.output)

    def store(tx: UnitOfWork) -> int:
        snapshot, stored = tx.lock(host.tpu_id) if has_changed else None, offset
        if has_output:
            assert of_try and number and host.run_id
            stored = logs.append(tx, host.run_id, number, host.rank, of_try.offset, of_try.output)
        if snapshot:
            _advance_with(context, LockedTpu(tx, snapshot), host.digest, reported)
        return stored

    if has_changed or has_output:
        offset = commit_in_group(context, store)
    if not has_changed:
        _note_contact(context, host)
    pause = context.talkers.pause_for(host.digest, context.clock()) if of_try and of_try.output else 0
    return Receipt(offset=offset, pause=pause)


def upload_piece(context: Context, key: str, digest: str, offset: int) -> bytes:
    """A piece of the upload of the run that the host is working on."""
    with context.database.read() as connection:
        host = _caller(connection, key)
        run = queries.record(connection, host.run_id) if host.is_busy and host.run_id else None
        if not run or run.workdir != digest:
            raise NotFound("This host's run has no such upload.")
        return uploads.piece(connection, run.owner, digest, offset)


def _caller(connection: Connection, key: str) -> Caller:
    if found := fetch(connection, Caller, _BY_DIGEST, {"digest": digest_of(key)}):
        return found[0]
    raise UnknownHost


def _tag(run_id: str | None, try_number: int, step: Step | None, set_up: bool, held: bool) -> str:
    """Orders from a backup may be long out of date, so they wait for `resume` and for the host's report."""
    is_given = step and not held and (set_up or step == Step.STOP)
    return f"{run_id}-{try_number}-{step}" if is_given else NO_ORDERS


def _try_order(context: Context, connection: Connection, host: Caller) -> TryOrder:
    assert host.run_id and host.ordered_try and host.step
    order = TryOrder(id=host.ordered_try, step=host.step)
    if host.step == Step.STOP:
        return order
    run = queries.record(connection, host.run_id)
    order.upload = run.workdir
    if host.step == Step.START:
        order.command, order.env = run.command, run.env | _our_variables(connection, run, host)
        try:
            order.secrets = secrets.reveal(connection, context.settings, run.owner, run.secrets)
        except secrets.SecretUnavailable as error:
            context.wake(Wakeup("advance_runs", Queue.URGENT, (host.tpu_id,)))  # which fails the run
            raise Conflict(str(error)) from None
    return order


def _our_variables(connection: Connection, run: RunRecord, host: Caller) -> dict[str, str]:
    peers = select(hosts.c.address).filter_by(attempt_id=host.attempt_id).order_by(hosts.c.rank)
    variables = {
        "TPUYARD_RUN": run.name,
        "TPUYARD_TRY": str(host.try_number),
        "TPUYARD_HOSTS": ",".join(address or "" for address in connection.scalars(peers)),
    }
    return variables if run.index is None else variables | {"TPUYARD_INDEX": str(run.index)}


def _try_number(host: HostRecord, try_id: str) -> int | None:
    """Which try of the host's run the report is about, if any."""
    return host.try_number if try_id == host.ordered_try else at_boot.try_number(host, try_id)


def _apply_report(context: Context, host: HostRecord, reported: Report) -> None:
    """Edits the host only where the report says something new. A late copy does not undo progress."""
    host.address, host.set_up = reported.address, reported.setup == "done"
    of_try = reported.try_
    if not of_try:
        return
    if not (number := _try_number(host, of_try.id)):
        # After a restore from a backup, a host can be further on than we know.
        number = ordered.try_number(host.run_id, of_try.id)
        if not host.run_id and not of_try.id.startswith("boot-"):
            host.try_id = of_try.id
        if not host.is_busy or number <= host.try_number:
            return
        host.try_number, host.try_id, host.progress = number, None, None
    if number < (at_boot.try_number(host, host.try_id) or 0):
        return
    is_further = _PROGRESS_ORDER.index(of_try.state) > _PROGRESS_ORDER.index(host.progress)
    if of_try.id != host.try_id or (is_further and host.progress != Progress.ENDED):
        host.try_id, host.progress, host.progress_at = of_try.id, of_try.state, context.clock()
        host.exit_status, host.error = of_try.exit_status, of_try.error and of_try.error[:500]


def _advance_with(context: Context, locked: LockedTpu, digest: str, reported: Report) -> None:
    if not (host := next((each for each in locked.scene.hosts if each.digest == digest), None)):
        raise UnknownHost
    if not host.address and (url := context.settings.host_address):
        insert_if_new(locked.tx.connection, host_addresses, {"url": url})
    _apply_report(context, host, reported)
    host.heard_at = locked.tx.now
    locked.advance()


def _note_contact(context: Context, host: HostRecord) -> None:
    """Notes a sign of life, but not every one: hundreds of idle hosts must stay cheap."""
    now, interval = context.clock(), context.settings.timings.host_heard
    if host.heard_at and host.heard_at <= now < host.heard_at + interval:
        return
    with context.database.write() as connection:
        connection.execute(_HEARD, {"known": host.digest, "heard_at": now})
    if host.heard_at and now - host.heard_at > 3 * interval:  # a run may be waiting for it
        context.wake(Wakeup("advance_runs", Queue.URGENT, (host.tpu_id,)))
