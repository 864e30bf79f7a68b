"""Work that recurs on its own schedule. The tick starts each, and it is harmless to run twice."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from orchestrator.settings import Settings
from orchestrator.store.tables.shared import chores
from orchestrator.yard import Yard


class Chore(NamedTuple):
    run: Callable[[Yard], None]
    every: Callable[[Settings], timedelta]


CHORES: dict[str, Chore] = {}


def run_chore(yard: Yard, name: str) -> None:
    chore, began = CHORES[name], yard.clock()
    chore.run(yard)
    done = {"due_at": began + chore.every(yard.settings), "finished_at": yard.clock()}
    with yard.database.write() as connection:
        connection.execute(chores.update().filter_by(id=name), done)
