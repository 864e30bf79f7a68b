"""Everything that a wake-up can start, by name. Celery and the tests' virtual time both run these."""

from collections.abc import Callable

from orchestrator.callbacks.send import retry_callbacks, send_callbacks
from orchestrator.chores import run_chore
from orchestrator.cleanup.marks import mark_released
from orchestrator.cleanup.runs import run_rule
from orchestrator.cleanup.sweep import find_zones, sweep_zone
from orchestrator.lifecycle.advance import advance
from orchestrator.lifecycle.observe import observe
from orchestrator.lifecycle.operations import close_operations

_ALL: list[Callable[..., None]] = [
    advance,
    observe,
    close_operations,
    run_chore,
    run_rule,
    find_zones,
    sweep_zone,
    mark_released,
    send_callbacks,
    retry_callbacks,
]
TASKS = {task.__name__: task for task in _ALL}
