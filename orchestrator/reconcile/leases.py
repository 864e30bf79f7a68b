"""A lease is one worker's right to call Google for one TPU. An answer that outlasts it is dropped."""

from datetime import datetime
from time import monotonic

from sqlalchemy import bindparam

from orchestrator.context import Context
from orchestrator.db.tables.core import tpus
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.failure import Cause, CloudError, Failure

LAPSED = Failure(Cause.TRANSIENT, "The lease has ended.")

_RENEW = tpus.update().where(
    tpus.c.id == bindparam("tpu_id"), tpus.c.fence == bindparam("mine"), tpus.c.lease_until > bindparam("now")
)


class Lease:
    def __init__(self, snapshot: Snapshot) -> None:
        """Takes the lease. Should this process die, the TPU falls due as the lease ends."""
        tpu = snapshot.tpu
        tpu.fence += 1
        self.tpu_id, self.fence = tpu.id, tpu.fence
        self.until: datetime = snapshot.now + snapshot.timings.lease
        tpu.lease_until = tpu.due_at = self.until
        # By a monotonic clock too, or a step back of the other would revive a lease that has ended.
        self._ends = monotonic() + snapshot.timings.lease.total_seconds()

    def is_held(self, snapshot: Snapshot) -> bool:
        return snapshot.tpu.fence == self.fence and snapshot.call_under_way and monotonic() < self._ends

    def renew(self, context: Context) -> None:
        """Extends a lease that might end during the next call. One that has ended stays ended."""
        timings = context.settings.timings
        left = min((self.until - context.clock()).total_seconds(), self._ends - monotonic())
        if left > 1.5 * timings.call_timeout.total_seconds():
            return
        with context.database.write() as connection:
            now, instant = context.clock(), monotonic()
            until = now + timings.lease
            mine = {"tpu_id": self.tpu_id, "mine": self.fence, "now": now}
            values = mine | {"lease_until": until, "due_at": until}
            renewed = instant < self._ends and connection.execute(_RENEW, values).rowcount
        if not renewed:
            raise CloudError(LAPSED)
        self.until, self._ends = until, instant + timings.lease.total_seconds()
