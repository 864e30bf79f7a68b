"""Which TPUs a rule is about. A run and a preview both ask here."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, exists, select

from orchestrator.db.paging import Query
from orchestrator.db.tables.core import jobs, tpus
from orchestrator.db.tables.records import AttemptRecord, Phase, TpuRecord
from orchestrator.lifecycle import actions
from orchestrator.tpus.queries import open_attempts, with_labels
from tpuyard.models.cleanup import Match
from tpuyard.models.fields import parse_duration
from tpuyard.models.tpus import State


def matched_tpus(connection: Connection, match: Match, at: datetime) -> Query:
    """The TPUs that matched at that time, unless somebody has changed or started them since."""
    touched_since = exists().where(
        jobs.c.tpu_id == tpus.c.id, jobs.c.kind.in_(["update", "start"]), jobs.c.created_at > at
    )
    query = select(tpus).where(
        tpus.c.ended_at.is_(None),
        tpus.c.created_at <= at - parse_duration(match.older_than or "0s"),
        ~touched_since,
    )
    if match.owner:
        query = query.where(tpus.c.owner == match.owner)
    return with_labels(connection, query, list((match.labels or {}).items()))


def ids_matched(connection: Connection, match: Match, at: datetime) -> list[str]:
    query = matched_tpus(connection, match, at).with_only_columns(tpus.c.id)
    return list(connection.scalars(query.order_by(tpus.c.id)))


def concerns(action: str, match: Match, tpu: TpuRecord) -> bool:
    """Whether the rule still applies to a TPU that it matched."""
    at_rest = tpu.state == State.STOPPED or (tpu.state, tpu.reason) == (State.CHANGING, "stop")
    if tpu.ending or tpu.held or (action == "stop" and at_rest):
        return False
    return match.owner in (None, tpu.owner) and (match.labels or {}).items() <= tpu.request.labels.items()


def obstacle(action: str, tpu: TpuRecord, live: AttemptRecord | None) -> str | None:
    """Why the rule has to skip the TPU. None if it can act."""
    if tpu.request.protected:
        return "It is protected."
    if action == "delete":
        return None
    return actions.obstacle(action, tpu, live) if live else "It has no hardware to stop yet."


def obstacles(connection: Connection, action: str, matched: Sequence[TpuRecord]) -> dict[str, str]:
    """The `obstacle` of each TPU that has one, by id. It takes no lock."""
    attempts = open_attempts(connection, [tpu.id for tpu in matched])
    live = {attempt.tpu_id: attempt for attempt in attempts if attempt.phase == Phase.LIVE}
    return {tpu.id: why for tpu in matched if (why := obstacle(action, tpu, live.get(tpu.id)))}
