"""Telling the owner when Google reports trouble with hardware that is still theirs."""

from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Wants


def announce(snapshot: Snapshot) -> Wants:
    """Records an event when trouble begins, changes or ends."""
    attempt = snapshot.live
    if not attempt or not attempt.resource:
        return
    trouble, told = attempt.resource.trouble, attempt.trouble
    attempt.trouble = trouble.message if trouble else None
    if trouble and trouble.message != told:
        yield Event("tpu.unhealthy", trouble.message)
    elif told and not trouble:
        yield Event("tpu.healthy", "Google no longer reports any trouble.")
