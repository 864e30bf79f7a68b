"""Stopping and starting a TPU at the times that its request names."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from orchestrator.backends import kinds
from orchestrator.db.tables.records import Switch
from orchestrator.lifecycle.actions import is_switched_off
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, LookAgain, Wants
from orchestrator.model import schedule
from orchestrator.model.candidate import Candidate
from orchestrator.model.errors import Invalid
from tpuyard.models.fields import format_duration
from tpuyard.models.request import TpuRequest

WARNING = timedelta(minutes=15)


def check_times(request: TpuRequest, now: datetime) -> None:
    for action, cron in _crons(request).items():
        try:
            if len(cron.split()) == 5:
                schedule.next_time(cron, request.timezone, now)
                continue
        except Invalid:
            pass
        advice = "must be a time that comes, as minute hour day month weekday: 0 20 * * MON-FRI"
        raise Invalid({f"{action}_at": advice})


def check_hardware(request: TpuRequest, candidates: Iterable[Candidate]) -> None:
    """Refuses a request to stop or start what cannot."""
    fields = ["on_idle"] * (request.on_idle == "stop") + [f"{action}_at" for action in _crons(request)]
    for candidate in candidates if fields else ():
        if obstacle := kinds.obstacle_to_stopping(candidate, request):
            raise Invalid(dict.fromkeys(fields, f"needs hardware that can stop. {obstacle}"))


def follow(snapshot: Snapshot) -> Wants:
    """Of the times that were missed, only the last counts. A stop never comes without its warning."""
    tpu, now = snapshot.tpu, snapshot.now
    if tpu.ending or not tpu.ready_at or not _crons(tpu.request):
        return
    switch = tpu.next_switch or _after(tpu.request, now)
    while switch.at <= now and (later := _after(tpu.request, switch.at)).at <= now:
        switch = later
    if switch.at <= now and not _needs_warning(snapshot, switch):
        yield from _switch(snapshot, switch.action)
        switch = _after(tpu.request, now)
    elif switch.at <= now:  # we were down, so the stop is put off, unless the next time comes first
        switch = min(Switch(now + WARNING, "stop"), _after(tpu.request, now), key=lambda each: each.at)

    if _needs_warning(snapshot, switch) and switch.at - WARNING <= now:
        switch = Switch(switch.at, "stop", warned=True)
        left = format_duration(switch.at - now)
        yield Event("tpu.will_stop", f"It stops in {left}, unless its stop_at is changed.")
    tpu.next_switch = switch
    yield LookAgain(switch.at - WARNING if _needs_warning(snapshot, switch) else switch.at)


def _needs_warning(snapshot: Snapshot, switch: Switch) -> bool:
    is_on = snapshot.live is not None and not is_switched_off(snapshot)
    return switch.action == "stop" and not switch.warned and is_on


def _switch(snapshot: Snapshot, action: str) -> Wants:
    if not snapshot.live or is_switched_off(snapshot) == (action == "stop"):
        return
    if action == "stop" and snapshot.tpu.run_id:
        yield Event("schedule.skipped", "It was not stopped, since a run is using it.")
    else:
        snapshot.add_job(action)
        yield Event("job.requested", f"Asked to {action}, by its {action}_at.")


def _crons(request: TpuRequest) -> dict[str, str]:
    both = {"stop": request.stop_at, "start": request.start_at}
    return {action: cron for action, cron in both.items() if cron is not None}


def _after(request: TpuRequest, moment: datetime) -> Switch:
    switches = (
        Switch(schedule.next_time(cron, request.timezone, moment), action)
        for action, cron in _crons(request).items()
    )
    return min(switches, key=lambda each: each.at)
