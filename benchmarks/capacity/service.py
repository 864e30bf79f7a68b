"""tpuyard itself, with its default settings, on virtual time."""

from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, exists, func, select

from benchmarks.capacity.arena import TYPE, next_change, world_of
from benchmarks.capacity.traces import Trace
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.placement import capacity
from tests.support.lab import Lab

SETTLING_SECONDS = 3  # by then a poll has seen the last change

_DUTIES = select(
    exists().where(tpus.c.line.is_not(None), tpus.c.line_zones.is_(None)),
    select(func.min(tpus.c.due_at)).scalar_subquery(),
    select(func.min(capacity.c.retry_at)).where(capacity.c.retry_at > bindparam("now")).scalar_subquery(),
)


class Tpuyard:
    def __init__(self, trace: Trace, requests: int, database_url: str, **fields: Any) -> None:
        self.lab = Lab(database_url, world_of(trace), trace.seed, sweep_interval="1d")
        self.cloud, self.start = self.lab.cloud, self.lab.clock.timestamp()
        self._events_read, self._changed_at = 0, self.start
        usual = {"accelerator_type": TYPE, "provisioning_model": "spot", "ttl": "never", "max_wait": "12h"}
        for number in range(requests):
            self.lab.ask(name=f"job-{number}", zones=trace.zones, **usual, **fields)

    def step(self, most: int) -> int:
        """Whole polls are skipped while they would all see the same."""
        self.lab.step()
        now = self.lab.clock.timestamp()
        for event in self.cloud.history(self._events_read):
            self._events_read += 1
            if not event.what.startswith(("Get", "List")):
                self._changed_at = now
        calm = min(most - 1, next_change(self.cloud) - now - 1)
        if calm < 2 or now - self._changed_at < SETTLING_SECONDS:
            return 1
        skipped = max(0, int(min(calm, self._next_duty() - now - 1) // 2 * 2))
        self.lab.clock.now += timedelta(seconds=skipped)
        return 1 + skipped

    def _next_duty(self) -> float:
        with self.lab.context.database.read() as connection:
            paced, *times = connection.execute(_DUTIES, {"now": self.lab.clock.now}).one()
        return 0 if paced else min((time.timestamp() for time in times if time), default=2**53)

    def winners(self) -> dict[str, float]:
        query = select(*attempts.c["zone", "name", "ready_at"]).filter_by(phase="live", closed_at=None)
        with self.lab.context.database.read() as connection:
            return {
                f"projects/demo/locations/{zone}/nodes/{name}": ready_at.timestamp()
                for zone, name, ready_at in connection.execute(query)
            }

    def close(self) -> None:
        self.lab.close()
