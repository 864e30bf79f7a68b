"""From records to replies. This is the only place that hides secrets."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from orchestrator.db.tables.records import AttemptRecord, JobRecord, OperationRecord, Phase, TpuRecord
from orchestrator.lifecycle import actions, meter
from orchestrator.model.actor import Actor
from orchestrator.model.reports import NAMESPACE
from orchestrator.model.runs import Stay
from tpuyard.models.request import SECRET_FIELDS
from tpuyard.models.tpus import Attempt, GuestAttribute, Job, Operation, StoredRequest, Tpu

HIDDEN = "(hidden)"


def tpu(
    record: TpuRecord, open_attempts: Sequence[AttemptRecord], now: datetime, viewer: Actor | None
) -> Tpu:
    trusted = viewer is not None and viewer.may_see_secrets(record.owner)
    live = next((attempt for attempt in open_attempts if attempt.phase == Phase.LIVE), None)
    shown = [live] if live else open_attempts
    got = None if record.got is None else record.candidates[record.got]
    candidates = [vars(each) for each in record.candidates]
    return Tpu(
        id=record.id,
        name=record.name,
        owner=record.owner,
        state=record.state,
        reason=record.reason,
        message=record.message,
        request=record.request if trusted else _without_secrets(record.request),
        actions=actions.possible(record, live),
        zone=record.zone,
        accelerator_type=got.accelerator_type if got else None,
        provisioning_model=got.provisioning_model if got else None,
        project=got.project if got else None,
        runtime_version=got.runtime_version if got else None,
        accelerator_types=got_or_asked("accelerator_type", candidates, record.got),
        provisioning_models=got_or_asked("provisioning_model", candidates, record.got),
        projects=got_or_asked("project", candidates, record.got),
        nodes=[node for attempt in shown if attempt.seen for node in attempt.seen.nodes],
        created_at=record.created_at,
        ready_at=record.ready_at,
        expires_at=end_of(record.expires_at, record.stay),
        ends_by=_ends_by(shown),
        offer_ends_at=None if record.ending else _offer_end(record, live),
        ended_at=record.ended_at,
        next_try_at=record.next_try_at and max(record.next_try_at, now),
        results=[each if trusted else each.model_copy(update={"output": None}) for each in record.results],
        estimated_cost=meter.total(
            [record.cost, *(meter.running(attempt, now) for attempt in open_attempts)]
        ),
        estimated_hourly_cost=meter.total(map(meter.hourly, open_attempts)),
        hourly_price=meter.hourly(live) if live else None,
    )


def got_or_asked(field: str, candidates: Sequence[Mapping[str, str]], got: int | None) -> list[str]:
    """That field of the candidate that a TPU got, or while it has nothing, of them all."""
    return list(dict.fromkeys(each[field] for each in (candidates if got is None else [candidates[got]])))


def _offer_end(record: TpuRecord, live: AttemptRecord | None) -> datetime | None:
    candidates = [live.candidate] if live else record.candidates
    return min((each.until for each in candidates if each.until), default=None)


def end_of(expires_at: datetime | None, stay: Stay | None) -> datetime | None:
    """A TPU that only stays after its run ends with that stay, unless it expires first."""
    ends = [expires_at, stay.until if stay else None]
    return min((end for end in ends if end), default=None)


def attempt(record: AttemptRecord, now: datetime) -> Attempt:
    return Attempt(
        id=record.id,
        name=record.name,
        zone=record.zone,
        accelerator_type=record.candidate.accelerator_type,
        provisioning_model=record.candidate.provisioning_model,
        phase=record.phase,
        outcome=record.outcome,
        message=record.message or record.last_answer,
        created_at=record.created_at,
        ready_at=record.ready_at,
        closed_at=record.closed_at,
        estimated_cost=meter.total([record.cost, meter.running(record, now)]),
    )


def job(record: JobRecord, operations: Sequence[OperationRecord] = ()) -> Job:
    return Job(
        id=record.id,
        tpu_id=record.tpu_id,
        kind=record.kind,
        state=record.state,
        tries=record.tries,
        error=record.error,
        operations=[
            Operation(
                name=op.name, verb=op.verb, done=op.done, error=op.failure.message if op.failure else None
            )
            for op in operations
        ],
        created_at=record.created_at,
        ended_at=record.ended_at,
    )


def without_output(attribute: GuestAttribute) -> GuestAttribute:
    is_output = (attribute.namespace, attribute.key) == (NAMESPACE, "output")
    return attribute.model_copy(update={"value": HIDDEN}) if is_output else attribute


def _ends_by(attempts: Sequence[AttemptRecord]) -> datetime | None:
    """When Google would have ended them all, by a flex-start's limit or the backstop."""
    ends = [
        min(filter(None, [each.ends_by, each.seen.ends_at if each.seen else None]), default=None)
        for each in attempts
    ]
    return max(filter(None, ends), default=None) if all(ends) else None


def _without_secrets(request: StoredRequest) -> StoredRequest:
    hidden: dict[str, object] = {}
    for name in SECRET_FIELDS:
        if value := getattr(request, name):
            hidden[name] = dict.fromkeys(value, HIDDEN) if isinstance(value, dict) else HIDDEN
    return request.model_copy(update=hidden | {"callback_url": None})  # clients accept only a URL there
