"""From a snapshot to the next steps. No clock, database or network is touched here."""

from collections.abc import Callable

from orchestrator.lifecycle import (
    actions,
    ending,
    expiry,
    health,
    keep,
    provision,
    search,
    teardown,
    workload,
)
from orchestrator.lifecycle.calls import Step, Steps
from orchestrator.lifecycle.snapshot import Snapshot

# In order of rank. Each edits the snapshot, and may yield the calls that it needs.
RULES: list[Callable[[Snapshot], Steps | None]] = [
    expiry.expire,
    search.give_up,
    provision.follow,
    keep.keep,
    health.announce,
    expiry.abandon,
    teardown.remove,
    ending.finish,
    actions.act,
    workload.watch,
    search.ask,
]


def decide(s: Snapshot) -> list[Step]:
    """The steps that could be taken now, most pressing first. `s.due_at` says when to look again."""
    if s.tpu.held:
        return []
    while True:
        s.due_at, before = None, _progress(s)
        steps = [step for rule in RULES for step in rule(s) or ()]
        # One rule's change can outdate another's step, so only a round without changes counts.
        if _progress(s) == before:
            return steps


def _progress(s: Snapshot) -> object:
    return (
        len(s.added),
        [(attempt.phase, attempt.retry_at) for attempt in s.attempts],
        [(job.state, job.operation_id) for job in s.jobs],
    )
