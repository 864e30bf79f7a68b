"""The service without one of its safeguards, to show that the checks can fail."""

from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import NamedTuple
from unittest.mock import ANY, patch

from google.cloud import tpu_v2, tpu_v2alpha1

from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.db.tables.runs import HostRecord, Step
from orchestrator.lifecycle import attempts, ownership
from orchestrator.lifecycle.create import Create
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.placement.turns import Turns
from orchestrator.reconcile import step
from orchestrator.reconcile.leases import Lease
from orchestrator.runs import logs
from orchestrator.scheduling import tick
from orchestrator.strays import late
from orchestrator.tpus import backstop_intents
from tests.simulation.broken import NO_LEAK, SETTLES


def _intent():
    """A new attempt is stored with its create's answer, and not before the call."""
    intend, store_outcome = Create.intend, step.store_answer

    def forget(call, snapshot):
        call.unsaved = call.attempt.create_sent_at is None
        intend(call, snapshot)
        if call.unsaved:
            snapshot.attempts.remove(call.attempt)

    def store_late(snapshot, answer):
        if getattr(answer.intent.call, "unsaved", False):
            snapshot.attempts.append(answer.intent.call.attempt)
        return store_outcome(snapshot, answer)

    return [patch.object(Create, "intend", forget), patch.object(step, "store_answer", store_late)]


def _fencing():
    """A worker may store its answer however long it has slept."""
    return [patch.object(Lease, "is_held", lambda *_: True)]


def _confirming_read():
    """Whatever a list has shown counts as read by name."""
    return [patch.object(Snapshot, "just_read", property(lambda _: ANY, lambda *_: None))]


def _ownership():
    """Whatever has the attempt's name counts as ours."""
    return [patch.object(ownership, "is_ours", lambda *_: True)]


def _paging():
    """The first page counts as the whole list."""
    first_page = property(lambda pager: [pager._response])
    return [
        patch.object(getattr(version.services.tpu.pagers, pager), "pages", first_page)
        for version in (tpu_v2, tpu_v2alpha1)
        for pager in ("ListNodesPager", "ListQueuedResourcesPager")
    ]


def _copies():
    """The sweep takes whatever has a closed attempt's name and labels for its late create."""
    maker = late._maker

    def as_if_nothing_had_come(tx, found):
        attempt = maker(tx, found)
        if attempt and attempt.uid != found.resource.uid:
            attempt.uid, attempt.unanswered_creates = None, 1
        return attempt

    return [patch.object(late, "_maker", as_if_nothing_had_come)]


def _twin_wait():
    """An attempt closes as soon as the resource that it has seen is gone."""
    until = ownership.may_land_until

    def only_unseen(snapshot, attempt):
        return None if attempt.seen else until(snapshot, attempt)

    return [patch.object(ownership, "may_land_until", only_unseen)]


def _twin_count():
    """The first resource that an attempt sees accounts for all its creates."""
    is_ours = ownership.is_ours

    def only_the_first(snapshot, attempt, resource):
        is_another = attempt.uid and resource.uid and not ownership.is_known(attempt, resource)
        return not is_another and is_ours(snapshot, attempt, resource)

    return [patch.object(ownership, "is_ours", only_the_first)]


def _downtime():
    """Downtime after a warning is not given back."""
    return _ignore_downtime(lambda tpu: tpu.warned)


def _paused_wait():
    """Downtime counts against `max_wait`."""
    return _ignore_downtime(lambda tpu: not tpu.expires_at)


def _ignore_downtime(applies):
    real = Snapshot.take_downtime
    return [
        patch.object(Snapshot, "take_downtime", lambda own: timedelta(0) if applies(own.tpu) else real(own))
    ]


def _renewal():
    """A step gets one lease, however many calls it needs."""
    return [patch.object(TpuApi, "keeping_lease", lambda backend, _: backend)]


def _rewind():
    """Timers stay where they were when the clock steps back."""
    return [patch.object(tick, "rewind", lambda *_: None)]


def _passing_on():
    """The words of a failed call are dropped."""
    return [patch.object(attempts, "note_failure", lambda *_: [])]


def _spare_room():
    """A hedge takes no notice of limits."""
    return [patch.object(Turns, "has_spare", lambda *_: True)]


def _confirmed_stop():
    """A host that has been told to stop counts as stopped."""
    is_busy = HostRecord.is_busy.fget
    return [
        patch.object(HostRecord, "is_busy", property(lambda host: is_busy(host) and host.step != Step.STOP))
    ]


def _offsets():
    """Output is added to the log each time that it arrives."""
    append = logs.append

    def at_the_end(tx, run_id, try_number, rank, offset, data):
        append(tx, run_id, try_number, rank, append(tx, run_id, try_number, rank, 0, b""), data)
        return offset + len(data)

    return [patch.object(logs, "append", at_the_end)]


def _grace():
    """The backstop's task is set for the expiry itself."""
    real = backstop_intents.wanted_time
    return [
        patch.object(
            backstop_intents, "wanted_time", lambda own, attempt, _: real(own, attempt, timedelta(0))
        )
    ]


def _following():
    """A task stays where it was first set for a ready TPU."""
    real = backstop_intents.wanted_time

    def unless_extended(snapshot, attempt, grace):
        wanted = real(snapshot, attempt, grace)
        return wanted and min(wanted, attempt.backstop_at or wanted)

    return [patch.object(backstop_intents, "wanted_time", unless_extended)]


def _task():
    """No task is ever made."""
    return [patch.object(backstop_intents, "wanted_time", lambda *_: None)]


class Safeguard(NamedTuple):
    patches: object
    against: tuple[str, ...]
    report: str  # a pattern for what a check then says


SAFEGUARDS = {
    "intent": Safeguard(_intent, ("crashes",), "no row knows of it"),
    "fencing": Safeguard(
        _fencing, ("pauses", "pauses after a get", "swaps"), "relies on a get that is older than a lease"
    ),
    "confirming-read": Safeguard(
        _confirming_read, ("stale lists", "partial lists"), "a row closed|as preempted, which is not true"
    ),
    "ownership": Safeguard(_ownership, ("taken names", "swaps"), "which is not ours"),
    "paging": Safeguard(_paging, ("late creates", "taken names", "swaps"), f"{NO_LEAK}|{SETTLES}"),
    "copies": Safeguard(_copies, ("reused names", "copied labels"), "which is not ours"),
    "twin-wait": Safeguard(_twin_wait, ("twins",), "a row closed too soon"),
    "twin-count": Safeguard(_twin_count, ("twins",), "a row closed, and .* is left"),
    "downtime": Safeguard(_downtime, ("outages after a warning",), "ends as expired, which is not true"),
    "paused-wait": Safeguard(
        _paused_wait, ("outages", "stockouts"), "ends as (no_capacity|limit), which is not"
    ),
    "renewal": Safeguard(_renewal, ("slow Google",), f"{SETTLES}|never says"),
    "rewind": Safeguard(_rewind, ("clock steps",), SETTLES),
    "passing-on": Safeguard(_passing_on, ("failed calls",), "never says"),
    "spare-room": Safeguard(_spare_room, ("stockouts",), "past its limit"),
    "confirmed-stop": Safeguard(_confirmed_stop, ("reboots",), "while .* runs"),
    "grace": Safeguard(_grace, ("backstop", "outages"), "before its time"),
    "following": Safeguard(_following, ("backstop",), "has a task before its time"),
    "task": Safeguard(_task, ("backstop",), "has no task"),
    "offsets": Safeguard(_offsets, ("lost answers to hosts",), "and its log has"),
}


@contextmanager
def without(name):
    with ExitStack() as stack:
        for each in SAFEGUARDS[name].patches():
            stack.enter_context(each)
        yield
