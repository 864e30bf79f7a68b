"""Each rule by itself: a snapshot goes in, and what the rule wants comes out."""

from dataclasses import replace

import pytest

from orchestrator.db.tables.records import Phase, Switch
from orchestrator.lifecycle import (
    actions,
    asking,
    backstop,
    ending,
    expiry,
    health,
    idleness,
    offer_ends,
    preemption,
    provision,
    reports,
    search_end,
    silence,
    switching,
    teardown,
)
from orchestrator.lifecycle.decide import RULES
from orchestrator.model.failure import Cause, Failure
from orchestrator.model.reports import HostReport, NodeReport
from orchestrator.model.resource import Condition, Trouble
from orchestrator.model.uptime import Uptime
from tests.support.snapshots import (
    CANDIDATES,
    NOW,
    SPOT,
    at,
    attempt,
    job,
    operation,
    outcome,
    resource,
    snapshot,
)

WANTED, LIVE, REMOVING = Phase.WANTED, Phase.LIVE, Phase.REMOVING
BUSY, READY, STOPPED = Condition.BUSY, Condition.READY, Condition.STOPPED
DOWN, DEAD, LEAVING = Condition.DOWN, Condition.DEAD, Condition.LEAVING

UP = attempt(LIVE, READY)
ILL = resource(READY, trouble=Trouble("unhealthy", "Out of memory."))
BEATING, IDLE = {"heartbeat_timeout": "10m"}, {"idle_timeout": "10m"}
UNANSWERED = {"unanswered_creates": 1, "unseen_creates": 1, "create_sent_at": at(-1), "missing": True}
FIRST, HEDGE = (attempt(WANTED, Condition.QUEUED, candidate) for candidate in CANDIDATES)
CREATING = attempt(WANTED, missing=True, operation_id="create")


def report(**host):
    return {"bert-1": NodeReport(NOW, {0: HostReport(**host)})}


def ending_in(minutes):
    return replace(CANDIDATES[0], offer="trc", until=at(minutes))


LONG_IDLE = report(idle_seconds=600, reported_at=NOW)


def scheduled(switch):
    return snapshot(UP, request={"stop_at": "0 0 29 2 *"}, ready_at=NOW, next_switch=switch)


# fmt: off
TABLES = {
    offer_ends.follow: {
        "no end": (snapshot(), ""),
        "the search stops just before it": (snapshot(candidates=(ending_in(30),)), "in 28m"),
        "an attempt is given up": (snapshot(attempt(WANTED, BUSY, ending_in(0))), "attempt.ended"),
        "hardware outlasts it": (snapshot(attempt(LIVE, READY, ending_in(-1), billed_nodes=1,
            billed_since=at(-9))), "ChargeRecord"),
    },
    backstop.notice: {
        "not yet": (snapshot(attempt(LIVE, READY, backstop_at=at(1), ends_by=at(1), missing=True)), ""),
        "due": (
            snapshot(attempt(LIVE, READY, backstop_at=at(0), ends_by=at(0))),
            "tpu.deleting, ends expired",
        ),
        "extended, and still there": (snapshot(attempt(LIVE, READY, backstop_at=at(60), ends_by=at(-1))), ""),
        "unconfirmed, and gone": (
            snapshot(attempt(LIVE, READY, backstop_at=at(-1), missing=True)),
            "confirm, tpu.deleting, ends expired",
        ),
    },
    expiry.expire: {
        "never ready": (snapshot(), ""),
        "long before": (snapshot(UP, expires_at=at(100)), "in 70m"),
        "time to warn": (snapshot(UP, expires_at=at(30)), "tpu.expiring, in 30m"),
        "a late warning is still whole": (snapshot(UP, expires_at=at(-5)), "tpu.expiring, in 30m"),
        "warned": (snapshot(UP, expires_at=at(5), warned=True), "in 5m"),
        "time is up": (snapshot(UP, expires_at=NOW, warned=True), "tpu.deleting, ends expired"),
        "we are down": (snapshot(UP, expires_at=NOW, warned=True, uptime=Uptime()), "in 5m"),
        "we were down": (snapshot(UP, expires_at=NOW, warned=True, uptime=Uptime(NOW, 600)), "tpu.expiring"),
        "already ending": (snapshot(expires_at=NOW, ending="requested"), ""),
    },
    expiry.abandon: {
        "no timeout": (snapshot(UP, heartbeat_at=at(-99)), ""),
        "just ready": (snapshot(UP, request=BEATING), "in 10m"),
        "heard lately": (snapshot(UP, request=BEATING, heartbeat_at=at(-4)), "in 6m"),
        "silent": (snapshot(UP, request=BEATING, heartbeat_at=at(-10)), "tpu.deleting, ends abandoned"),
        "we could not hear": (snapshot(UP, request=BEATING, heartbeat_at=at(-99), uptime=Uptime(at(-1))),
            "in 9m"),
        "stopped": (snapshot(attempt(LIVE, STOPPED), request=BEATING, heartbeat_at=at(-99)), ""),
    },
    search_end.end_if_over: {
        "has hardware": (snapshot(UP, wait_until=NOW), ""),
        "time is left": (snapshot(wait_until=at(5)), "in 5m"),
        "nothing came": (snapshot(wait_until=NOW), "in 180m, tpu.deleting, ends no_capacity"),
        "we were down": (snapshot(wait_until=NOW, uptime=Uptime(NOW, 600)), "in 10m"),
        "a last look": (snapshot(attempt(WANTED, BUSY), wait_until=NOW), "in 180m, LastRead"),
        "a build may finish": (snapshot(attempt(WANTED, BUSY, read_at=NOW), wait_until=NOW), "in 180m"),
        "but not for ever": (snapshot(attempt(WANTED, BUSY, read_at=NOW), wait_until=at(-180)),
            "tpu.deleting, ends never_ready"),
        "an outage pauses the wait": (snapshot(wait_until=NOW, outage=Cause.UNAVAILABLE), "in 180m"),
        "no candidate": (snapshot(candidates=()), "tpu.deleting, ends rejected"),
    },
    provision.follow: {
        "building": (snapshot(attempt(WANTED, BUSY)), ""),
        "ready": (snapshot(attempt(WANTED, READY)), "CapacityReport, tpu.ready"),
        "ready before its rival": (snapshot(attempt(WANTED, BUSY), attempt(WANTED, READY, CANDIDATES[1])),
            "attempt.ended, CapacityReport, tpu.ready"),
        "accepted and not seen": (snapshot(CREATING, operation("create")), "ReadOperation"),
        "unanswered": (snapshot(attempt(WANTED, **UNANSWERED)), "confirm, Create"),
        "its create is on its way": (snapshot(attempt(WANTED, **UNANSWERED), lease_until=at(1)), ""),
        "deleted while built": (snapshot(attempt(WANTED, LEAVING)), "confirm, FindDelete"),
        "by a person": (snapshot(attempt(WANTED, LEAVING, deleted_by_person=True)),
            "confirm, tpu.deleting, ends deleted_outside"),
    },
    preemption.notice_loss: {
        "well": (snapshot(UP), ""),
        "down": (snapshot(attempt(LIVE, DOWN)), "in 30m"),
        "down for too long": (snapshot(attempt(LIVE, DOWN, down_since=at(-30))),
            "confirm, tpu.preempted, tpu.deleting, ends preempted"),
        "dead": (snapshot(attempt(LIVE, DEAD, SPOT)), "confirm, tpu.preempted, tpu.deleting, ends preempted"),
        "to be replaced": (snapshot(attempt(LIVE, DEAD, SPOT), request={"on_preemption": "recreate"}),
            "confirm, tpu.preempted"),
        "gone": (snapshot(attempt(LIVE, READY, missing=True)), "confirm, tpu.deleting, ends deleted_outside"),
        "spot and gone": (snapshot(attempt(LIVE, READY, SPOT, missing=True)), "FindDelete"),
    },
    health.announce: {
        "well": (snapshot(UP), ""),
        "new trouble": (snapshot(attempt(LIVE, ILL)), "tpu.unhealthy"),
        "told before": (snapshot(attempt(LIVE, ILL, trouble="Out of memory.")), ""),
        "recovered": (snapshot(attempt(LIVE, READY, trouble="Out of memory.")), "tpu.healthy"),
    },
    teardown.remove: {
        "in use": (snapshot(UP), ""),
        "there": (snapshot(attempt(REMOVING, READY)), "Delete"),
        "leaving": (snapshot(attempt(REMOVING, LEAVING)), "in 4m"),
        "leaving for too long": (snapshot(attempt(REMOVING, LEAVING, removing_since=at(-5))), "Delete"),
        "a delete shows no effect": (
            snapshot(attempt(REMOVING, READY, operation_id="delete"), operation("delete")),
            "in 4m, ReadOperation"),
        "gone": (snapshot(attempt(REMOVING, READY, missing=True)), "confirm"),
        "a create may land": (snapshot(attempt(REMOVING, **UNANSWERED)), "confirm, Read"),
        "never made": (snapshot(attempt(REMOVING)), ""),
    },
    ending.finish: {
        "not ending": (snapshot(), ""),
        "something is left": (snapshot(attempt(REMOVING, LEAVING), ending="requested"), ""),
        "as asked": (snapshot(ending="requested"), "tpu.deleted"),
        "for a failure": (snapshot(ending="no_capacity"), "tpu.failed"),
        "only once": (snapshot(ending="requested", ended_at=NOW), ""),
    },
    actions.act: {
        "nothing to do": (snapshot(UP), ""),
        "steady": (snapshot(UP, job("stop")), "Act"),
        "busy": (snapshot(attempt(LIVE, BUSY), job("stop")), ""),
        "already so": (snapshot(attempt(LIVE, STOPPED), job("stop")), "confirm, job.succeeded"),
        "running": (snapshot(UP, job("stop", operation_id="stop"), operation("stop")), "ReadOperation"),
        "refused": (
            snapshot(UP, job("stop", operation_id="stop"),
                operation("stop", done=True, failure=Failure(Cause.REFUSED, "No."))),
            "confirm, job.failed"),
        "backing off": (snapshot(UP, job("stop", retry_at=at(2))), "in 2m"),
        "unanswered and safe to repeat": (snapshot(UP, job("stop", unanswered=True)), "Act"),
        "unanswered and not": (snapshot(UP, job("reset", unanswered=True)), "job.failed"),
        "its call is on its way": (snapshot(UP, job("reset", unanswered=True), lease_until=at(1)), ""),
        "no hardware": (snapshot(job("stop")), "job.failed"),
    },
    idleness.watch: {
        "no timeout": (snapshot(UP), ""),
        "no report": (snapshot(UP, request=IDLE), "ReadReports"),
        "in use": (snapshot(UP, request=IDLE, reports=report(idle_seconds=299, reported_at=NOW)), "in 15m"),
        "a warning comes first": (snapshot(UP, request=IDLE, reports=LONG_IDLE), "tpu.idle, in 15m"),
        "with time to act": (snapshot(UP, request=IDLE, reports=LONG_IDLE, idle_warned_at=NOW), "in 15m"),
        "idle": (snapshot(UP, request=IDLE, reports=LONG_IDLE, idle_warned_at=at(-1)),
            "tpu.deleting, ends idle"),
        "idle by an old report": (
            snapshot(UP, request=IDLE, reports=report(idle_seconds=600, reported_at=at(-4))), "in 15m"),
    },
    reports.read_for_runs: {
        "nothing asked for": (snapshot(UP), ""),
        "reports are due": (snapshot(UP, report_seconds=60), "ReadReports"),
        "reports were just read": (snapshot(UP, report_seconds=60, reports=report()), "in 1m"),
        "a fresh read": (snapshot(UP, read_from=NOW), "LastRead"),
        "it was made": (snapshot(attempt(LIVE, READY, read_at=NOW), read_from=NOW), ""),
    },
    asking.withdraw_hedges: {
        "nobody needs the room": (snapshot(FIRST, HEDGE, admitted=(0,)), ""),
        "only the hedge goes": (snapshot(FIRST, HEDGE, admitted=(0,), must_withdraw=True), "attempt.ended"),
        "no hedge": (snapshot(FIRST, admitted=(0,), must_withdraw=True), ""),
    },
    silence.warn: {
        "heard lately": (snapshot(UP, request=BEATING, heartbeat_at=at(0.5)), "in 8m"),
        "nearly too late": (snapshot(UP, request=BEATING, heartbeat_at=at(-8)), "tpu.will_delete"),
        "told": (snapshot(UP, request=BEATING, heartbeat_at=at(-9), silence_warned_at=at(-1)), ""),
    },
    switching.follow: {
        "no schedule": (snapshot(UP, ready_at=NOW), ""),
        "a stop is far off": (scheduled(Switch(at(60), "stop")), "in 45m"),
        "a stop is near": (scheduled(Switch(at(10), "stop")), "tpu.will_stop, in 10m"),
        "a stop was missed": (scheduled(Switch(at(-60), "stop")), "tpu.will_stop, in 15m"),
    },
    asking.ask: {
        "seeking": (snapshot(), "Place"),
        "backing off": (snapshot(retry_at=at(2)), "in 2m"),
        "has hardware": (snapshot(UP), ""),
        "ending": (snapshot(ending="requested"), ""),
    },
}
# fmt: on


@pytest.mark.parametrize(
    ("rule", "given", "wanted"),
    [
        pytest.param(rule, *row, id=f"{rule.__name__}: {case}")
        for rule, table in TABLES.items()
        for case, row in table.items()
    ],
)
def test_what_a_rule_wants(rule, given, wanted):
    assert outcome(rule, given) == wanted


def test_every_rule_has_a_table():
    assert set(TABLES) == set(RULES)
