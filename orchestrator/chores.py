"""Work that recurs on its own schedule. The tick starts each, and it is harmless to run twice."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from orchestrator import alarms
from orchestrator.cleanup import pruning, sweep
from orchestrator.cost import ledger
from orchestrator.settings import Settings
from orchestrator.store.tables.shared import chores
from orchestrator.yard import Yard


class Chore(NamedTuple):
    run: Callable[[Yard], None]
    every: Callable[[Settings], timedelta]


CHORES: dict[str, Chore] = {
    "sweep": Chore(sweep.sweep, lambda settings: settings.sweep_interval),
    "alarms": Chore(alarms.announce, lambda settings: 30 * settings.poll_interval),
    "roll_up": Chore(ledger.roll_up, lambda settings: settings.longest_retry),
    "prune": Chore(pruning.prune, lambda settings: min(settings.retention / 10, timedelta(hours=1))),
}


def run_chore(yard: Yard, name: str) -> None:
    chore, began = CHORES[name], yard.clock()
    chore.run(yard)
    done = {"due_at": began + chore.every(yard.settings), "finished_at": yard.clock()}
    with yard.database.write() as connection:
        connection.execute(chores.update().filter_by(id=name), done)
