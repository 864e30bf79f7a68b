"""Work that recurs on its own schedule. The tick starts each, and it is harmless to run twice."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from orchestrator.billing import ledger
from orchestrator.cleanup_rules import warnings
from orchestrator.context import Context
from orchestrator.db.tables.installation import periodic_tasks
from orchestrator.ops import alarms, budget_notices, retention
from orchestrator.placement import zones
from orchestrator.settings import Settings
from orchestrator.strays import sweep
from orchestrator.tpus import backstop_queue, repricing


class PeriodicTask(NamedTuple):
    run: Callable[[Context], None]
    every: Callable[[Settings], timedelta]


PERIODIC_TASKS: dict[str, PeriodicTask] = {
    "sweep": PeriodicTask(sweep.sweep, lambda settings: settings.sweep_interval),
    "backstops": PeriodicTask(backstop_queue.check, lambda settings: settings.sweep_interval),
    "alarms": PeriodicTask(alarms.announce, lambda settings: 30 * settings.poll_interval),
    "rule_warnings": PeriodicTask(
        warnings.warn_owners, lambda settings: min(30 * settings.poll_interval, timedelta(minutes=5))
    ),
    "surveys": PeriodicTask(zones.refresh_surveys, lambda settings: settings.timings.longest_zone_retry),
    "roll_up": PeriodicTask(ledger.roll_up, lambda settings: settings.timings.longest_retry),
    "reprice": PeriodicTask(repricing.reprice, lambda settings: 30 * settings.poll_interval),
    "budgets": PeriodicTask(budget_notices.announce, lambda settings: 30 * settings.poll_interval),
    "prune": PeriodicTask(retention.prune, lambda settings: min(settings.retention / 10, timedelta(hours=1))),
}


def run_periodic(context: Context, name: str) -> None:
    task, began = PERIODIC_TASKS[name], context.clock()
    task.run(context)
    now = context.clock()  # before `began`, if the clock has stepped back
    done = {"due_at": min(began, now) + task.every(context.settings), "finished_at": now}
    with context.database.write() as connection:
        connection.execute(periodic_tasks.update().filter_by(id=name), done)
