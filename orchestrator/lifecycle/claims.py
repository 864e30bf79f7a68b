"""The chips that a TPU claims, from what it was admitted for and what it has asked of Google."""

from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.claims import Claim, ClaimKind


def claims_of(snapshot: Snapshot) -> tuple[Claim, ...]:
    """An attempt counts until it closes, since until then an unanswered create can still land."""
    tpu, claims = snapshot.tpu, []
    unasked = list(tpu.admitted)
    for attempt in reversed(snapshot.open_attempts):
        candidate, kind = attempt.candidate, ClaimKind.SPARE
        if candidate.rank in unasked:
            unasked.remove(candidate.rank)
            kind = ClaimKind.HELD
        claims.append(Claim(candidate.pool, kind, candidate.chips * tpu.request.slices))
    for rank in unasked if snapshot.seeking else ():
        candidate = tpu.candidates[rank]
        claims.append(Claim(candidate.pool, ClaimKind.RESERVED, candidate.chips * tpu.request.slices))
    return tuple(claims)
