import threading

import pytest
from sqlalchemy import select

from emulator.world import World
from orchestrator.db.tables.core import callbacks
from orchestrator.db.tables.installation import installation
from orchestrator.ops import alarms, retention
from orchestrator.strays import inventory, sweep
from orchestrator.tpus import commands
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.outsider import known_strays, make_node, make_queued, swept
from tpuyard.models.cleanup import StrayQuery

ZONE_ID = f"projects/demo/locations/{ZONE}"


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s", sweep_interval="1h")


def ended_with_a_create_on_its_way(lab):
    """The create lands half an hour after it was sent, long after we have stopped looking."""
    lab.cloud.inject("land_late", "CreateNode", seconds=1800)
    lab.ask()
    lab.queue.clear()
    lab.cloud.inject("fail", "CreateNode", times=None, error="unavailable")
    lab.run_until(lab.attempts)
    lab.delete()
    tpu = lab.until("deleted")
    lab.cloud.clear_faults()
    lab.outage("30m")
    assert len(lab.hardware()) == 1
    return tpu


def during_the_list(lab, monkeypatch, before=lambda: None, after=lambda: None):
    """Sweeps one zone, and has things happen just before and after Google answers."""
    list_zone = lab.context.backends.tpu_api.list_zone

    def slowly(*args):
        monkeypatch.undo()
        before()
        listing = list_zone(*args)
        after()
        return listing

    monkeypatch.setattr(lab.context.backends.tpu_api, "list_zone", slowly)
    sweep.sweep_zone(lab.context, ZONE_ID)


def test_a_new_installation_sees_hand_made_tpus_at_once_with_age_and_cost(lab):
    priced = make_node(lab, "old")
    unpriced = make_node(lab, "odd", zone="asia-east1-c")
    stopped = make_node(lab, "off", zone=OTHER_ZONE)
    group, dead = make_queued(lab, "group", slices=2), make_queued(lab, "dead", fails=True)
    lab.outage("2h")
    lab.cloud.set_state("off", "STOPPED")
    lab.run("20s")

    found = known_strays(lab)
    costs = {name: stray.estimated_hourly_cost for name, stray in found.items()}
    assert costs == {priced: 21.6, unpriced: None, stopped: 0, group: 43.2, dead: 0}
    assert found[priced].age_seconds == pytest.approx(7220, abs=1)
    assert found[group].nodes == [f"{ZONE_ID}/nodes/group-0", f"{ZONE_ID}/nodes/group-1"]
    assert [name for name, stray in found.items() if stray.dead] == [dead]

    lab.cloud.delete("odd", at_once=True)
    lab.outage("1h")
    lab.step()
    assert known_strays(lab).keys() == found.keys() - {unpriced}


def test_only_ours_are_touched_beside_look_alikes(lab):
    lab.ready()
    lab.ready(name="v1", accelerator_type="v2-8", tensorflow_version="2.12.0")
    lab.ready(name="pair", slices=2)
    ours = next(node for node in lab.cloud.nodes() if node.id.startswith("bert"))
    others = {
        make_node(lab, "bert-abcdef", labels=ours.labels | {"tpuyard-installation": "another"}),
        make_node(lab, "bert-copied", labels=ours.labels),
        make_node(lab, "bert"),
    }
    assert swept(lab).keys() == others

    for name in ("bert", "v1", "pair"):
        lab.until("deleted", lab.delete(name).tpu.id)
    assert swept(lab).keys() == others
    lab.run("2m")
    assert set(lab.hardware()) == others


def test_a_late_arrival_on_the_last_page_is_removed_and_a_partial_list_proves_nothing(make_lab):
    lab = make_lab(world=World(page_size=10), poll_interval="20s", sweep_interval="1h")
    before = ended_with_a_create_on_its_way(lab)
    others = {make_node(lab, f"a{n}") for n in range(25)}

    assert swept(lab).keys() == others
    lab.run_until(lambda: lab.attempts()[0].closed_at and set(lab.hardware()) == others)
    after = lab.tpu()
    assert (after.state, after.reason, after.ended_at) == (before.state, before.reason, before.ended_at)
    assert [len(lab.events(type=type)) for type in ("tpu.deleted", "attempt.landed_late")] == [1, 1]

    lab.cloud.inject("fail", "ListNodes", zone=ZONE, skip=1)
    assert swept(lab).keys() == others
    assert [zone.zone for zone in lab.read(inventory.listed, StrayQuery(), lab.clock.now).unread_zones] == [
        ZONE
    ]


def test_a_late_arrival_that_will_not_go_raises_an_alarm_and_keeps_its_tpu_from_pruning(make_lab):
    lab = make_lab(poll_interval="1m", sweep_interval="1h", retention="40m")
    ended_with_a_create_on_its_way(lab)
    lab.cloud.inject("fail", "DeleteNode", times=None)
    swept(lab)
    lab.run("20m")
    retention.prune(lab.context)
    assert [alarm.tpu_id for alarm in lab.read(alarms.current, lab.clock.now, lab.settings)] == [lab.tpu().id]


def test_a_late_arrival_is_removed_even_after_its_tpu_was_pruned(make_lab):
    lab = make_lab(poll_interval="20s", sweep_interval="1h", retention="10m")
    pruned = ended_with_a_create_on_its_way(lab)
    name = lab.attempts()[0].name
    retention.prune(lab.context)
    assert not swept(lab)
    assert lab.until("deleted", name).id != pruned.id
    assert not lab.hardware()


def test_after_a_restore_a_late_arrival_is_only_shown(lab):
    ended_with_a_create_on_its_way(lab)
    with lab.context.database.write() as connection:
        connection.execute(installation.update().values(restored_at=lab.clock.now))
    assert list(swept(lab)) == lab.hardware() != []


def test_what_was_released_is_a_stray_and_stays(lab):
    lab.ready()
    lab.do(commands.release, "bert")
    assert len(swept(lab)) == 1
    lab.run("2m")
    assert list(known_strays(lab)) == lab.hardware()


def test_cleared_labels_do_not_make_a_stray_of_ours_but_a_stranger_under_our_name_is_one(lab):
    name = lab.ready().nodes[0].name
    lab.cloud.set_labels(name, {})
    assert not swept(lab)

    lab.cloud.delete(name, at_once=True)
    make_node(lab, name.rpartition("/")[2])
    sweep.sweep_zone(lab.context, ZONE_ID)
    assert (lab.tpu().state, list(known_strays(lab))) == ("ready", [name])


def test_a_tpu_made_during_the_list_is_no_stray(lab, monkeypatch):
    lab.run("20s")
    during_the_list(lab, monkeypatch, before=lambda: (lab.ask(), lab.work()))
    assert lab.hardware() and not known_strays(lab)


@pytest.mark.parametrize("made_during", [False, True])
def test_a_tpu_deleted_during_the_list_is_no_stray(lab, monkeypatch, made_during):
    lab.run("20s")
    if not made_during:
        lab.cloud.set_labels(lab.ready().nodes[0].name, {})
    before = lab.ready if made_during else lambda: None
    during_the_list(lab, monkeypatch, before, after=lambda: lab.until("deleted", lab.delete().tpu.id))
    assert not known_strays(lab) and not lab.events(type="attempt.landed_late")


@pytest.mark.parametrize("access", ["forbidden", "unreachable"])
def test_a_zone_that_cannot_be_read_keeps_its_strays_and_stops_nothing(lab, access):
    old = make_node(lab, "old", zone=OTHER_ZONE)
    swept(lab)
    lab.cloud.delete("old", at_once=True)
    lab.cloud.configure(zone=OTHER_ZONE, access=access)
    new = make_node(lab, "new")
    assert swept(lab).keys() == {old, new}

    lab.cloud.configure(zone=OTHER_ZONE, access="open")
    assert swept(lab).keys() == {new}
    assert not lab.read(inventory.listed, StrayQuery(), lab.clock.now).unread_zones


def test_a_zone_that_hangs_takes_one_thread_and_delays_no_other(lab, monkeypatch):
    lab.run("20s")
    list_zone, entered, over = (
        lab.context.backends.tpu_api.list_zone,
        threading.Semaphore(0),
        threading.Event(),
    )

    def hanging(project, zone):
        if zone == OTHER_ZONE:
            entered.release()
            over.wait(20)
        return list_zone(project, zone)

    monkeypatch.setattr(lab.context.backends.tpu_api, "list_zone", hanging)
    stuck = threading.Thread(target=sweep.sweep_zone, args=(lab.context, ZONE_ID.replace(ZONE, OTHER_ZONE)))
    stuck.start()
    entered.acquire()
    name = make_node(lab, "new")
    found, still_hanging = swept(lab), stuck.is_alive()
    over.set()
    stuck.join()
    assert list(found) == [name] and still_hanging


def test_used_projects_and_zones_are_swept_even_if_google_will_not_list_zones(lab):
    lab.cloud.inject("fail", "ListLocations", times=None)
    lab.ready(project="other")
    name = make_node(lab, "old", project="other")
    assert list(swept(lab)) == [name]


def test_dead_queued_resources_of_ours_give_up_their_quota_and_others_are_shown(lab):
    lab.cloud.configure(queued_quota=2)
    theirs = make_queued(lab, "theirs", fails=True)
    lab.cloud.inject("fail_build", "CreateQueuedResource")
    lab.ready(queued=True)
    assert len(lab.attempts()) == 2
    assert [(name, stray.dead) for name, stray in swept(lab).items()] == [(theirs, True)]


def test_the_digest_goes_out_once_a_day_with_the_cost(make_lab, monkeypatch):
    lab = make_lab(poll_interval="20s", notify_url="http://127.0.0.1:9/")
    monkeypatch.setattr(
        lab.context, "wake", lambda wakeup: "callbacks" in wakeup.task or lab.queue.append(wakeup)
    )
    make_node(lab, "old")
    make_node(lab, "odd", zone="asia-east1-c")
    make_queued(lab, "dead", fails=True)
    for hours in (1, 1, 12, 13):
        lab.outage(f"{hours}h")
        lab.run("20s")

    bodies = lab.read(lambda c: c.scalars(select(callbacks.c.body)).all())
    assert len(bodies) == 2
    assert "strays.digest" in bodies[0]
    assert "3 strays, costing an estimated $21.60 an hour ($518 a day), and 1 more at an unknown" in bodies[0]
