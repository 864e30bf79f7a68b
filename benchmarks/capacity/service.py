"""tpuyard itself, with its default settings, on virtual time."""

from datetime import timedelta

from sqlalchemy import bindparam, exists, func, select

from benchmarks.capacity.arena import TYPE, next_change, world_of
from benchmarks.capacity.traces import Trace
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.installation import liveness
from orchestrator.db.tables.placement import capacity, waits
from orchestrator.model.waits import WaitKind
from tests.support.lab import Lab

_NOW = bindparam("now")
_DUTIES = select(
    exists().where(waits.c.kind == WaitKind.RATE),
    select(func.min(tpus.c.due_at)).scalar_subquery(),
    select(func.min(capacity.c.retry_at)).where(capacity.c.retry_at > _NOW).scalar_subquery(),
    select(func.min(attempts.c.watch_from)).where(attempts.c.watch_from > _NOW).scalar_subquery(),
)


class Tpuyard:
    def __init__(self, trace: Trace, requests: int, database_url: str, provisioning_model: str) -> None:
        self.lab = Lab(database_url, world_of(trace), trace.seed, sweep_interval="1d")
        self.cloud, self.start = self.lab.cloud, self.lab.clock.timestamp()
        self.uses_queues = provisioning_model == "spot"
        self._events_read, self._changed_at = 0, self.start
        self._round = self.lab.settings.timings.rest_poll.total_seconds()  # in which every zone is read
        fields = {"accelerator_type": TYPE, "provisioning_model": provisioning_model, "zones": trace.zones}
        for number in range(requests):
            self.lab.ask(name=f"job-{number}", ttl="never", max_wait="12h", **fields)

    def step(self, most: int) -> int:
        """Whole rounds of polls are skipped while they would all see the same."""
        self.lab.step()
        now = self.lab.clock.timestamp()
        for event in self.cloud.history(self._events_read):
            self._events_read += 1
            if not event.what.startswith(("Get", "List")):
                self._changed_at = now
        calm = min(most - 1, next_change(self.cloud) - now - 1)
        if calm < self._round or now - self._changed_at <= self._round:
            return 1
        skipped = max(0, int(min(calm, self._next_duty() - now - 1) // self._round * self._round))
        if skipped:
            self.lab.clock.now += timedelta(seconds=skipped)
            with self.lab.context.database.write() as connection:  # or the service would call it downtime
                connection.execute(liveness.update().values(at=self.lab.clock.now))
        return 1 + skipped

    def _next_duty(self) -> float:
        with self.lab.context.database.read() as connection:
            waits_for_rate, *times = connection.execute(_DUTIES, {"now": self.lab.clock.now}).one()
        return 0 if waits_for_rate else min((time.timestamp() for time in times if time), default=2**53)

    def winners(self) -> dict[str, float]:
        query = select(*attempts.c["zone", "name", "ready_at"]).filter_by(phase="live", closed_at=None)
        with self.lab.context.database.read() as connection:
            return {
                f"projects/demo/locations/{zone}/nodes/{name}": ready_at.timestamp()
                for zone, name, ready_at in connection.execute(query)
            }

    def close(self) -> None:
        self.lab.close()
