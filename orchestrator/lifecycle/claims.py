"""The chips that a TPU claims, from what it was admitted for and what it has asked of Google."""

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.claims import Claim, ClaimKind


def claims_of(snapshot: Snapshot) -> tuple[Claim, ...]:
    tpu, claims = snapshot.tpu, []
    unasked = list(tpu.admitted)
    for attempt in filter(_takes_chips, reversed(snapshot.open_attempts)):
        candidate, kind = attempt.candidate, ClaimKind.SPARE
        if candidate.rank in unasked:
            unasked.remove(candidate.rank)
            kind = ClaimKind.HELD
        claims.append(Claim(candidate.pool, kind, candidate.chips * tpu.request.slices))
    for rank in unasked if snapshot.seeking else ():
        candidate = tpu.candidates[rank]
        claims.append(Claim(candidate.pool, ClaimKind.RESERVED, candidate.chips * tpu.request.slices))
    return tuple(claims)


def _takes_chips(attempt: AttemptRecord) -> bool:
    """One that is only watched in case a lost create lands must not keep its TPU from asking elsewhere."""
    return attempt.phase != Phase.REMOVING or bool(attempt.resource or attempt.operation_id)
