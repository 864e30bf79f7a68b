"""Chips are claimed by attempts, and those who wait at a limit take turns."""

import pytest

from orchestrator.limits import usage
from orchestrator.model.actor import Actor
from orchestrator.reconcile.engine import Engine
from orchestrator.scheduling.tasks import tasks_of
from orchestrator.tpus.submit import submit
from tests.support.lab import OTHER_ZONE, REQUEST, THIRD_ZONE, ZONE
from tests.support.web import at_once, refused
from tpuyard.models.people import Role

WAIT = {"on_limit": "wait"}
LARGE = {"accelerator_type": "v6e-16"}


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s")


def offer(api, **fields):
    return api.post("/offers", fields).json["id"]


def held(api, offer_id):
    return api.get(f"/offers/{offer_id}").json["chips_held"]


def ask(user, name, **fields):
    reply = user.ask(name=name, **fields)
    assert reply.status_code == 202, reply.text
    return reply.json["tpu"]


def get(user, name, **fields):
    ask(user, name, **fields)
    return user.lab.until("ready", name)


def states(lab, *names):
    return [lab.tpu(name).state for name in names]


# Claims


def test_the_grant_else_a_paid_zone_is_served_while_the_grant_is_full(api, lab):
    grant, paid = offer(api, zone=ZONE, max_chips=8, price=0), offer(api, zone=OTHER_ZONE, max_chips=64)
    free = get(api.member, "first", zones=[ZONE, OTHER_ZONE])
    assert (free.zone, free.estimated_hourly_cost, held(api, grant), held(api, paid)) == (ZONE, 0, 8, 0)
    second = get(api.member, "second", zones=[ZONE, OTHER_ZONE])
    assert (second.zone, held(api, grant), held(api, paid)) == (OTHER_ZONE, 8, 8)
    assert second.estimated_hourly_cost > 0 and len(lab.attempts("second")) == 1


def test_a_tpu_in_a_paid_zone_holds_nothing_of_the_grant_that_it_named(api, lab):
    grant, _ = offer(api, zone=ZONE, max_chips=8), offer(api, zone=OTHER_ZONE)
    lab.cloud.stock_out(ZONE)
    assert get(api.member, "paid", zones=[ZONE, OTHER_ZONE]).zone == OTHER_ZONE
    assert held(api, grant) == 0
    lab.cloud.restock()
    assert get(api.member, "granted").zone == ZONE


def test_admission_counts_one_candidate_times_a_given_race(api):
    ada, zones = api.user("ada", max_chips=16), [ZONE, OTHER_ZONE, THIRD_ZONE]
    assert "needs 24 chips" in refused(ada.ask(zones=zones, race=3), 403)
    assert "needs 24 chips" in refused(ada.ask(zones=zones, race=3, **WAIT), 403)
    ask(ada, "one", zones=zones)
    assert ada.get("/me").json["chips_held"] == 8
    assert "needs 16 chips" in refused(ada.ask(zones=zones, race=2), 403)


def test_a_larger_alternative_is_not_asked_past_the_limit(api, lab):
    ada = api.user("ada", max_chips=16)
    get(ada, "first", zones=[OTHER_ZONE])
    lab.cloud.stock_out(ZONE, "v6e-8")
    ask(ada, "second", alternatives=[LARGE])
    lab.run("3m")
    assert len(lab.cloud.nodes()) == 1 and lab.cloud.queued_resources() == []
    lab.delete("first")
    assert lab.until("ready", "second").accelerator_type == "v6e-16"


def test_hedges_use_only_spare_room_and_are_withdrawn_for_a_request(api, lab):
    shared = offer(api, max_chips=16)
    lab.cloud.configure(tier="spot", capacity=0)
    ask(api.user("ada"), "hedged", zones=[ZONE, OTHER_ZONE, THIRD_ZONE], provisioning_model="spot")
    lab.run("3m")
    assert len(lab.cloud.queued_resources()) == 2

    ask(api.user("bob"), "plain", zones=["us-east5-a"])
    lab.run_until(lab.cloud.nodes, within="3m")
    assert len(lab.cloud.queued_resources()) == 1
    assert [attempt.outcome for attempt in lab.attempts("hedged")] == [None, "withdrawn"]
    lab.until("ready", "plain")
    assert held(api, shared) == 16


def test_a_create_that_can_still_land_keeps_its_chips(api, lab):
    ada = api.user("ada", max_chips=8)
    lab.cloud.inject("land_late", "CreateNode", seconds=120)
    ask(ada, "first")
    lab.work()
    lab.delete("first")
    ask(ada, "second", **WAIT)
    lab.run_until(lambda: len(lab.hardware()) > 1 or lab.tpu("first").ended_at)
    assert lab.attempts("second") == [] and lab.until("ready", "second")


def test_a_replacement_keeps_its_chips_while_others_wait(api, lab):
    offer(api, max_chips=8)
    tpu = get(api.user("ada"), "first", provisioning_model="spot", on_preemption="recreate")
    ask(api.user("bob"), "second", **WAIT)
    lab.cloud.preempt(tpu.nodes[0].name)
    lab.until("pending", "first")
    lab.until("ready", "first")
    assert lab.tpu("second").reason == "limit"


# Waiting


def test_a_waiting_tpu_shows_its_place_and_what_it_waits_for_and_is_served_in_turn(api, lab):
    ada = api.user("ada", max_chips=8)
    get(ada, "first")
    assert "max_chips is 8" in refused(ada.ask(), 403)
    second, third = ask(ada, "second", **WAIT), ask(ada, "third", **WAIT)
    assert (second["state"], second["reason"]) == ("pending", "limit")
    assert "ada's max_chips of 8" in third["message"]
    lab.run("1m")
    places = {tpu["name"]: tpu["position"] for tpu in ada.items("/tpus")}
    assert places == {"first": None, "second": 1, "third": 2}
    assert ada.get("/me").json["chips_held"] == 8

    lab.delete("first")
    assert lab.until("ready", "second").position is None
    assert (lab.tpu("third").position, len(lab.hardware())) == (1, 1)


def test_one_that_could_never_fit_is_refused_even_if_it_would_wait(api):
    offer(api, max_chips=8)
    assert "max_chips is 8" in refused(api.member.ask(**LARGE, **WAIT), 403)


def test_a_race_waits_for_all_of_its_chips_unless_they_could_never_fit(api, lab):
    offer(api, max_chips=16)
    get(api.member, "first", **LARGE)
    zones = [ZONE, OTHER_ZONE, THIRD_ZONE]
    assert "needs 24 chips" in refused(api.member.ask(zones=zones, race=3, **WAIT), 403)
    ask(api.member, "racing", zones=zones, race=2, **WAIT)
    lab.delete("first")
    lab.until("ready", "racing")
    assert len(lab.attempts("racing")) == 2


def test_a_race_does_not_outgrow_its_limit_when_a_later_alternative_falls_due(api, lab):
    ada = api.user("ada", max_chips=8)
    get(ada, "first")
    ask(ada, "racing", race=2, alternatives=[{"zones": [OTHER_ZONE], "after": "1m"}], **WAIT)
    lab.run("6m")
    lab.delete("first")
    assert lab.until("ready", "racing").zone == ZONE


def test_waiting_ends_at_max_wait(api, lab):
    ada = api.user("ada", max_chips=8)
    get(ada, "first")
    ask(ada, "second", max_wait="3m", **WAIT)
    tpu = lab.until("failed", "second", within="4m")
    assert (tpu.reason, tpu.position, lab.attempts("second")) == ("limit", None, [])


@pytest.mark.parametrize("max_chips", [16, None])
def test_a_limit_that_is_raised_serves_those_who_wait(api, lab, max_chips):
    shared = offer(api, max_chips=8)
    get(api.member, "first")
    ask(api.member, "second", **WAIT)
    lab.run("1m")
    api.patch(f"/offers/{shared}", {"max_chips": max_chips})
    lab.until("ready", "second", within="1m")


def test_those_who_wait_for_an_offer_that_is_removed_are_rejected(api, lab):
    shared = offer(api, max_chips=8)
    get(api.member, "first")
    ask(api.member, "second", **WAIT)
    lab.run("1m")
    api.delete(f"/offers/{shared}")
    assert "No offer covers it any more." in lab.until("failed", "second", within="1m").message


def test_it_takes_whichever_of_its_offers_has_room_first(api, lab):
    for zone in (ZONE, OTHER_ZONE):
        offer(api, zone=zone, max_chips=8)
        get(api.member, zone, zones=[zone])
    ask(api.member, "either", zones=[ZONE, OTHER_ZONE], **WAIT)
    lab.delete(OTHER_ZONE)
    assert lab.until("ready", "either").zone == OTHER_ZONE


def test_a_member_with_600_waiting_does_not_keep_another_from_being_next(api, lab):
    offer(api, max_chips=16)
    ada, many = api.user("ada"), [REQUEST | WAIT | {"name": f"many-{number}"} for number in range(600)]
    get(ada, "first"), get(ada, "second")
    lab.do(lambda tx, actor: [submit(tx, actor, each) for each in many], actor=Actor("ada", Role.MEMBER))
    lab.run("11m")
    ask(api.user("bob"), "one", **WAIT)
    assert lab.tpu("one").position == 1 < lab.tpu("many-0").position
    lab.delete("first")
    lab.until("ready", "one")
    assert len(lab.hardware()) == 2


def test_one_that_its_owners_limit_blocks_holds_up_nobody(api, lab):
    offer(api, zone=ZONE, max_chips=16), offer(api, zone=OTHER_ZONE)
    ada, bob = api.user("ada", max_chips=16), api.user("bob")
    get(bob, "first"), get(bob, "second")
    ask(ada, "large", **LARGE, **WAIT)
    lab.run("11m")
    get(ada, "elsewhere", zones=[OTHER_ZONE])
    lab.delete("first")
    lab.until("deleted", "first")
    get(bob, "at-once")
    ask(bob, "waiting", **WAIT)
    lab.delete("second")
    lab.until("ready", "waiting", within="2m")


@pytest.mark.parametrize("holds_more", [False, True])
def test_small_requests_overtake_a_large_one_for_ten_minutes_and_then_chips_are_saved(api, lab, holds_more):
    offer(api, zone=ZONE, max_chips=16), offer(api, zone=OTHER_ZONE)
    ada, bob, eve = (api.user(name) for name in ("ada", "bob", "eve"))
    get(bob, "first"), get(bob, "second")
    if holds_more:
        get(ada, "elsewhere", zones=[OTHER_ZONE])
    ask(ada, "large", **LARGE, **WAIT)
    ask(bob, "early", **WAIT)
    lab.delete("first")
    lab.until("ready", "early", within="2m")

    lab.run("10m")
    ask(eve, "late", **WAIT)
    lab.run("1m")
    lab.delete("second")
    lab.run("2m")
    assert states(lab, "large", "late") == ["pending", "pending"]
    assert "saved for a request that has waited long" in refused(eve.ask(), 403)
    lab.delete("early")
    lab.until("ready", "large", within="2m")
    assert lab.tpu("late").position == 1


def test_chips_that_were_saved_are_not_taken_before_a_worker_gets_to_their_tpu(api, lab, monkeypatch):
    offer(api, max_chips=16)
    ada, bob = api.user("ada"), api.user("bob")
    get(bob, "first")
    ask(ada, "large", **LARGE, **WAIT)
    lab.run("11m")
    ask(bob, "small", **WAIT)
    lab.delete("first")
    lab.until("deleted", "first")
    with monkeypatch.context() as busy:
        busy.setattr(lab, "work", lab.queue.clear)
        lab.run("30s")
        assert bob.ask(name="sudden").status_code == 403
    lab.until("ready", "large")
    assert lab.tpu("small").reason == "limit"


def test_a_request_competes_only_with_those_that_need_the_same_offer(api, lab):
    offer(api, zone=ZONE, max_chips=8), offer(api, zone=OTHER_ZONE, max_chips=8)
    get(api.member, "first")
    ask(api.member, "second", **WAIT)
    assert ask(api.member, "elsewhere", zones=[OTHER_ZONE], **WAIT)["reason"] == "accepted"


# At once


@pytest.mark.parametrize("on_limit", ["refuse", "wait"])
def test_requests_that_come_at_once_do_not_pass_a_limit(api, lab, on_limit):
    shared = offer(api, max_chips=24)
    fields = {"on_limit": on_limit, "alternatives": [{"accelerator_type": "v6e-32"}]}
    replies = at_once(api.member, 8, lambda own, index: own.ask(name=f"tpu-{index}", **fields))
    accepted = [reply for reply in replies if reply.status_code == 202]
    assert (len(accepted), held(api, shared)) == (3 if on_limit == "refuse" else 8, 24)
    lab.run("1m")
    assert len(lab.cloud.nodes()) == 3


def test_workers_side_by_side_serve_everybody_within_the_limit(api, lab):
    offer(api, max_chips=16)
    users = [api.user(name, max_chips=16) for name in ("ada", "bob", "eve")]
    names = [ask(users[number % 3], f"tpu-{number}", **WAIT)["name"] for number in range(9)]
    workers = [tasks_of(Engine(lab.open())) for _ in range(3)]

    def work():
        """Each worker gets each wake-up, as if the broker had tripled it."""
        while wakeups := [lab.queue.popleft() for _ in range(len(lab.queue))]:
            at_once(api, 3, lambda _, index: take(workers[index], wakeups[index:] + wakeups[:index]))

    def take(tasks, wakeups):
        for wakeup in wakeups:
            tasks[wakeup.task](*wakeup.args)

    def served():
        assert len(lab.cloud.nodes()) <= 2
        for tpu in api.items("/tpus", state="ready"):
            lab.delete(tpu["id"])
        return not api.items("/tpus")

    lab.work = work
    lab.run_until(served)
    assert all(lab.tpu(name).ready_at for name in names)
    assert lab.read(usage.read) == {}
