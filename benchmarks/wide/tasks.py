"""The cases of scheduled work. Each prepares, and returns what to time.

A task's time includes that of the emulator's answers, since it runs in this process.
"""

from functools import partial

from benchmarks.wide.population import CROWDED_ZONE
from orchestrator.db.tables import cleanup, core, placement
from orchestrator.model.candidate import TPU_API
from orchestrator.model.clock import LONG_AGO
from orchestrator.reconcile.operations import zone_of
from orchestrator.scheduling.periodic import PERIODIC_TASKS
from orchestrator.scheduling.tick import tick
from orchestrator.tpus import commands


def idle_tick(scene):
    scene.catch_up()

    def run():
        tick(scene.lab.context, {})
        assert not scene.lab.queue, "something was due"

    return run


def provision(scene):
    return task("provision", scene.lab.ask(name=scene.new).id)(scene)


def advance(scene):
    return task("advance", scene.lab.delete(scene.tpu).tpu.id)(scene)


def observe(rest_due_at):
    def prepare(scene):
        _update(scene, placement.zones.update().filter_by(zone=CROWDED_ZONE), rest_due_at=rest_due_at)
        return task("observe", TPU_API, "demo", CROWDED_ZONE)(scene)

    return prepare


def close_operations(scene):
    reopen = core.operations.update().filter_by(job_id=scene.job).returning(core.operations)
    with scene.lab.context.database.write() as connection:
        operation = connection.execute(reopen, {"done": False, "due_at": scene.lab.clock()}).one()
    return task("close_operations", operation.api, zone_of(operation.name), operation.id)(scene)


def mark_released(scene):
    tpu_id = scene.tpu
    scene.lab.do(commands.release, tpu_id)
    return task("mark_released", scene.lab.attempts(tpu_id)[-1].id)(scene)


def run_rule(scene):
    name = scene.rule
    due = {"next_run_at": scene.lab.clock(), "cron": "* * * * * *"}
    _update(scene, cleanup.rules.update().filter_by(id=name), **due)

    def run():
        task("run_rule", name)(scene)()
        assert scene.api.get(f"/cleanup-rules/{name}").json["last_run"]["touched"] == 1

    return run


def callbacks(name, tries):
    def prepare(scene):
        tpu_id, seen = scene.ready(callback_url=scene.receiver.url), len(scene.receiver.seen)
        _update(scene, core.callbacks.update().filter_by(tpu_id=tpu_id), tries=tries)

        def run():
            task(name, f"127.0.0.1:{scene.receiver.port}")(scene)()
            assert len(scene.receiver.seen) > seen

        return run

    return prepare


def fill_sweep(scene):
    first = scene.api.get(f"/runs/{scene.sweep}-1").json
    return task("fill_sweep", first["id"])(scene)


def task(name, *arguments):
    return lambda scene: partial(scene.lab.run_task, name, *arguments)


def _update(scene, statement, **values):
    with scene.lab.context.database.write() as connection:
        connection.execute(statement, values)


SCHEDULED = {
    "tick with nothing due": idle_tick,
    "provision a new TPU": provision,
    "advance a deleted TPU": advance,
    "observe the crowded zone's busy TPUs": observe(LONG_AGO.replace(year=9000)),
    "observe all of the crowded zone": observe(LONG_AGO),
    "close_operations": close_operations,
    **{f"run_periodic {name}": task("run_periodic", name) for name in PERIODIC_TASKS},
    "run_rule that touches one TPU": run_rule,
    "advance_runs": lambda scene: task("advance_runs", scene.with_command)(scene),
    "fill_sweep": fill_sweep,
    "sync_backstops with none due": task("sync_backstops"),
    "mark_released": mark_released,
    "find_zones": task("find_zones", "demo"),
    "sweep_zone of the crowded zone": task("sweep_zone", f"projects/demo/locations/{CROWDED_ZONE}"),
    "send_callbacks": callbacks("send_callbacks", tries=0),
    "retry_callbacks": callbacks("retry_callbacks", tries=1),
}
