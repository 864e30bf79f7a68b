"""Plain snapshots for the rules, with no database and no cloud."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

from orchestrator.backends.kinds import NODE
from orchestrator.db.tables.records import AttemptRecord, JobRecord, OperationRecord, Phase, TpuRecord
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Confirm, Event, LookAgain
from orchestrator.model.candidate import Candidate
from orchestrator.model.resource import Condition, Resource
from orchestrator.model.timings import Timings
from orchestrator.model.uptime import Uptime
from tests.support.lab import OTHER_ZONE, REQUEST, ZONE
from tpuyard.models.tpus import Node, StoredRequest

NOW = datetime(2030, 1, 7, 9, tzinfo=UTC)
TIMINGS = Timings.of(poll=timedelta(minutes=1), call_timeout=timedelta(minutes=1))
CANDIDATES = tuple(
    Candidate(
        rank=rank,
        project="demo",
        zone=zone,
        accelerator_type="v6e-8",
        provisioning_model="on_demand",
        runtime_version="v2-alpha-tpuv6e",
        chips=8,
    )
    for rank, zone in enumerate([ZONE, OTHER_ZONE])
)
SPOT = replace(CANDIDATES[0], provisioning_model="spot")

_serial = count()


def at(minutes):
    """So many minutes from now."""
    return NOW + timedelta(minutes=minutes)


def resource(condition, **fields):
    usual = {
        "uid": "1",
        "state": condition.name,
        "labels": {},
        "accelerator_type": "v6e-8",
        "provisioning_model": "on_demand",
        "created_at": at(-60),
        "nodes": (Node.model_construct(name="bert-1", state=condition.name, endpoints=[]),),
        "node_uids": ("1",),
    }
    return Resource(condition=condition, **(usual | fields))


def attempt(phase, seen=None, candidate=CANDIDATES[0], **fields):
    """`seen` is a resource, or only its condition."""
    seen = resource(seen) if isinstance(seen, Condition) else seen
    usual = {
        "id": f"att_{next(_serial)}",
        "tpu_id": "tpu_1",
        "job_id": "job_1",
        "kind": NODE,
        "name": "bert-1",
        "node_names": ("bert-1",),
        "created_at": at(-60),
        "uid": seen and seen.uid,
        "ready_at": at(-50) if phase == Phase.LIVE else None,
        "removing_since": at(-1) if phase == Phase.REMOVING else None,
    }
    place = {"api": candidate.api, "project": candidate.project, "zone": candidate.zone}
    return AttemptRecord(phase=phase, seen=seen, candidate=candidate, **(usual | place | fields))


def job(kind, **fields):
    return JobRecord(id=f"job_{next(_serial)}", tpu_id="tpu_1", kind=kind, created_at=at(-60), **fields)


def operation(verb, **fields):
    """Its id is its verb."""
    same = {"job_id": "job_1", "tpu_id": "tpu_1", "api": CANDIDATES[0].api, "created_at": at(-1)}
    return OperationRecord(id=verb, name=verb, verb=verb, **same, **fields)


def snapshot(*records, request=None, uptime=None, **fields):
    """A TPU with these fields, and with these attempts, jobs and operations."""
    usual = {
        "id": "tpu_1",
        "name": "bert",
        "owner": "ada",
        "project": "demo",
        "request": StoredRequest(**(REQUEST | {"zones": [ZONE, OTHER_ZONE]} | (request or {}))),
        "candidates": CANDIDATES,
        "created_at": at(-60),
        "ttl_seconds": 4 * 3600,
    }
    return Snapshot(
        TpuRecord(**(usual | fields)),
        NOW,
        TIMINGS,
        Random(0),
        "installation",
        uptime or Uptime(since=at(-600)),
        attempts=[each for each in records if isinstance(each, AttemptRecord)],
        jobs=[each for each in records if isinstance(each, JobRecord)],
        operations={each.id: each for each in records if isinstance(each, OperationRecord)},
    )


def in_words(wants):
    """An event is its type, a timer "in 5m", and a `Confirm` is "confirm" and then what follows from it."""
    for want in wants:
        if isinstance(want, Confirm):
            yield "confirm"
            yield from in_words(want.then())
        elif isinstance(want, LookAgain):
            yield f"in {(want.at - NOW) / timedelta(minutes=1):g}m"
        else:
            yield want.type if isinstance(want, Event) else type(want).__name__


def outcome(rule, given):
    """What the rule wants, and then why the TPU ends, if the rule has decided that."""
    after = deepcopy(given)
    words = list(in_words(rule(after)))
    return ", ".join(words + ([f"ends {after.tpu.ending}"] if after.tpu.ending != given.tpu.ending else []))
