"""Everything that a wake-up can start, by name. Celery and the tests' virtual time both run these."""

from collections.abc import Callable
from functools import partial

from orchestrator.callbacks.send import retry_callbacks, send_callbacks
from orchestrator.cleanup_rules.execution import run_rule
from orchestrator.reconcile.engine import Engine
from orchestrator.reconcile.marks import mark_released
from orchestrator.reconcile.observe import observe
from orchestrator.reconcile.operations import close_operations
from orchestrator.runs.advance import advance_runs
from orchestrator.runs.sweeps import fill_sweep
from orchestrator.scheduling.periodic import run_periodic
from orchestrator.strays.sweep import find_zones, sweep_zone
from orchestrator.tpus.backstops import sync_backstops

Task = Callable[..., None]

_TAKING_A_CONTEXT: list[Task] = [
    close_operations,
    mark_released,
    sync_backstops,
    advance_runs,
    fill_sweep,
    run_periodic,
    run_rule,
    find_zones,
    sweep_zone,
    send_callbacks,
    retry_callbacks,
]


def tasks_of(engine: Engine) -> dict[str, Task]:
    """Each takes the arguments of its wake-up."""
    others: dict[str, Task] = {task.__name__: partial(task, engine.context) for task in _TAKING_A_CONTEXT}
    return {
        "provision": engine.provision,
        "advance": engine.advance,
        "observe": partial(observe, engine),
        **others,
    }
