"""What the rules of a run read and edit, and what they can ask for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.tables.runs import HostRecord, RunRecord
from orchestrator.lifecycle.reads import was_tried_since
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Want
from orchestrator.model.resource import Condition
from tpuyard.models.runs import RunState

HOSTS_MISSING = "hosts_missing"
MOST_NAMED = 8


class Note(NamedTuple):
    """A sentence of ours for the run's log."""

    run: RunRecord
    text: str


class Output(NamedTuple):
    """The end of a host's output, which came through Google."""

    run: RunRecord
    rank: int
    text: str


class Ended(NamedTuple):
    run: RunRecord


RunWant = Want | Note | Output | Ended
RunWants = Iterable[RunWant]


@dataclass
class Scene:
    """One TPU, locked, with the proven hosts of its open attempts in rank order."""

    snapshot: Snapshot
    hosts: list[HostRecord]
    read_asked_at: datetime | None = None
    """When the rules first asked for the read that `was_read_again` waits for."""
    secret_trouble: str | None = None
    """Why the run cannot have its secrets."""

    @property
    def now(self) -> datetime:
        return self.snapshot.now

    @property
    def ready(self) -> AttemptRecord | None:
        """The TPU's hardware, if Google shows it ready and no job of ours is about to restart it."""
        live = self.snapshot.live
        if not live or not live.resource or live.resource.condition != Condition.READY:
            return None
        return None if any(job.kind != "update" for job in self.snapshot.open_jobs) else live

    def hosts_of(self, attempt_id: str | None) -> list[HostRecord]:
        return [host for host in self.hosts if host.attempt_id == attempt_id]

    def counted_from(self, *moments: datetime | None) -> datetime:
        """When a host's silence began to count: at the latest of these, and never while we were down."""
        return max([self.snapshot.uptime.since or self.now, *filter(None, moments)])

    def was_read_again(self) -> bool:
        """Asks for a fresh look at the hardware, and says whether it has been taken."""
        asked_at, live = self.read_asked_at or self.now, self.snapshot.live
        if self.read_asked_at and live and was_tried_since(live, asked_at):
            self.read_asked_at = None
            return True
        self.snapshot.tpu.read_from = asked_at
        return False


def end(
    run: RunRecord, now: datetime, state: RunState, reason: str, message: str, exit_status: int | None = None
) -> list[RunWant]:
    """Ends the run, unless it has ended already."""
    if run.ended_at:
        return []
    run.state, run.reason, run.message, run.exit_status = state, reason, message, exit_status
    run.ended_at = now
    return [Ended(run)]


def named(ranks: Sequence[int]) -> str:
    """Such as `workers 1, 2 and 3`."""
    words = [str(rank) for rank in ranks[:MOST_NAMED]]
    if len(ranks) > MOST_NAMED:
        words.append(f"{len(ranks) - MOST_NAMED} more")
    return f"workers {', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else f"worker {words[0]}"
