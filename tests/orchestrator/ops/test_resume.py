"""Something happens between a backup and its restore."""

import pytest

from orchestrator.cleanup_rules import rules
from orchestrator.db.database import Database
from orchestrator.model.errors import CannotStart
from orchestrator.ops import backup, resume
from orchestrator.strays import adoption
from orchestrator.tpus import commands
from tests.support.lab import ADMIN, OTHER_ZONE, ZONE
from tests.support.outsider import swept
from tpuyard.models.cleanup import Adoption, NewCleanupRule
from tpuyard.models.request import TpuChange

SPOT = {"provisioning_model": "spot", "on_preemption": "recreate"}


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="1m", sweep_interval="30m")


@pytest.fixture
def back_up(lab, tmp_path):
    return lambda: backup.back_up(lab.context.database, tmp_path / "backup.db")


@pytest.fixture
def restore(lab, databases, tmp_path):
    """The lab goes on with the restored database, and the same cloud."""

    def run():
        database = Database(url)
        backup.restore(database, tmp_path / "backup.db", lab.clock())
        database.engine.dispose()
        lab.close()
        lab.queue.clear()
        lab.settings.database_url = url
        lab.context = lab.open()

    with databases.empty() as url:
        yield run


def preview(lab):
    return resume.preview(lab.context, resume.look_at_google(lab.context))


def release(lab):
    lab.do(commands.release, "bert")
    lab.run("5m")


def replace(lab):
    lab.cloud.preempt(lab.tpu().nodes[0].name)
    lab.run_until(lambda: len(lab.events(type="tpu.ready")) == 2, within="30m")
    return lab.tpu().nodes


@pytest.mark.parametrize("slices", [1, 2])
def test_what_was_released_is_not_deleted(lab, back_up, restore, slices):
    lab.ready(ttl="1h", slices=slices)
    back_up()
    release(lab)
    hardware = lab.hardware()
    lab.outage("2h")
    restore()
    assert preview(lab) == resume.Preview(["bert (admin) was released, and is left alone."], [])
    assert lab.tpu().state == "ready"
    lab.resume()
    lab.run("40m")
    assert (lab.tpu().state, lab.hardware()) == ("released", hardware)


def test_a_release_from_before_an_adoption_does_not_count(lab, back_up, restore):
    name = lab.ready().nodes[0].name
    release(lab)
    tpu = adoption.adopt(lab.context, ADMIN, Adoption(name=name, ttl="1h"))
    back_up()
    restore()
    lab.resume()
    assert lab.until("deleted", tpu.id, within="2h").reason == "expired"


@pytest.mark.parametrize("slices", [1, 2])
def test_a_replacement_is_taken_up_with_its_ttl(lab, back_up, restore, slices):
    expires_at = lab.ready(ttl="2h", slices=slices, **SPOT).expires_at
    back_up()
    nodes = replace(lab)
    restore()
    assert swept(lab)
    shown = preview(lab)
    assert ("takes it up" in shown.found[0], shown.risks) == (True, [])
    lab.resume()
    lab.run("10m")
    tpu = lab.tpu()
    assert (tpu.state, tpu.nodes, tpu.expires_at, swept(lab)) == ("ready", nodes, expires_at, {})
    assert tpu.estimated_hourly_cost > 0
    assert (lab.until("deleted", within="2h").reason, lab.hardware()) == ("expired", [])


@pytest.mark.parametrize("queued", [None, False])
def test_a_replacement_that_was_released_is_left_alone(lab, back_up, restore, queued):
    lab.ready(queued=queued, **SPOT)
    back_up()
    (node,) = replace(lab)
    left = lab.hardware()
    release(lab)
    restore()
    lab.resume()
    lab.run("10m")
    assert (lab.tpu().state, lab.hardware()) == ("released", left) and node.name in left


@pytest.mark.parametrize("state", ["ready", "stopped"])
def test_a_request_that_was_served_is_not_served_again(lab, back_up, restore, state):
    lab.ask(zones=[ZONE, OTHER_ZONE])
    back_up()
    (node,) = lab.until("ready").nodes
    if state == "stopped":
        lab.until(state, lab.do(commands.act, "bert", "stop").tpu.id)
    restore()
    lab.resume()
    lab.run("10m")
    assert (lab.tpu().state, lab.hardware()) == (state, [node.name])


@pytest.mark.parametrize(("first", "second"), [({}, {}), (SPOT, SPOT | {"accelerator_type": "v6e-4"})])
def test_another_tpu_of_the_same_name_is_listed_as_a_stray_and_never_touched(
    lab, back_up, restore, first, second
):
    lab.ready(ttl="1h", **first)
    back_up()
    lab.until("deleted", lab.delete().tpu.id)
    lab.ready(**second)
    left = lab.hardware()  # a node, and then its queued resource if it has one
    restore()
    assert preview(lab).found == [f"{left[-1]} was made. It is a stray, with no ttl, until you adopt it."]
    lab.resume()
    lab.until("deleted", within="2h")
    assert (list(swept(lab)), lab.hardware()) == (left[-1:], left)


def test_the_preview_names_what_would_go_and_each_can_be_kept(lab, back_up, restore):
    lab.do(
        rules.create,
        NewCleanupRule(name="tidy", cron="0 10 * * *", action="delete", match={"labels": {"a": "b"}}),
    )
    for name, fields in {
        "extended": {"ttl": "1h"},
        "protected": {"labels": {"a": "b"}},
        "going": {},
        "safe": {},
    }.items():
        lab.ready(name=name, **{"ttl": "2d"} | fields)
    lab.delete("going")
    lab.ask(name="waiting")
    back_up()
    lab.outage("2h")
    restore()
    going = lab.attempts("going")[0].name
    assert preview(lab).risks == [
        "extended (admin) is warned, and deleted in 30m.",
        "protected (admin) is deleted at the next run of cleanup rule tidy.",
        f"going (admin) has {going} (READY) deleted at once. Deletion asked for by admin.",
        "waiting (admin) asks Google for hardware, though it may have been served or deleted since.",
    ]

    lab.do(commands.extend, "extended", "1d")
    lab.do(commands.change, "protected", TpuChange(protected=True))
    lab.do(commands.release, "going")
    lab.delete("waiting")
    assert preview(lab).risks == []
    lab.resume()
    lab.run("1h")
    assert len(lab.hardware()) == 4
    assert "must be made again" in lab.events("safe", "tpu.resumed")[0].message


def test_a_stop_that_waited_in_the_backup_is_not_done_again(lab, back_up, restore):
    lab.ready()
    lab.do(commands.act, "bert", "stop")
    back_up()
    restore()
    lab.resume()
    lab.run("10m")
    assert (lab.tpu().state, lab.jobs()[-1].state) == ("ready", "cancelled")


def test_a_zone_that_cannot_be_read_stops_it_only_if_it_holds_hardware(lab, back_up, restore):
    lab.ready(zones=[ZONE, OTHER_ZONE])
    lab.ask(name="waiting", zones=[OTHER_ZONE])
    back_up()
    restore()
    lab.cloud.configure(zone=OTHER_ZONE, access="forbidden")
    assert f"may have hardware in {OTHER_ZONE}" in preview(lab).risks[-1]
    lab.cloud.configure(zone=ZONE, access="unreachable")
    with pytest.raises(CannotStart, match=f"{ZONE} of demo could not be read"):
        preview(lab)


@pytest.mark.parametrize("fields", [{"provisioning_model": "flex_start"}, {"accelerator_type": "v6e-16"}])
def test_what_compute_engine_made_after_the_backup_is_taken_up(lab, back_up, restore, fields):
    lab.ask(api="compute", **fields)
    back_up()
    nodes, made = lab.until("ready").nodes, lab.hardware()
    restore()
    lab.resume()
    assert (lab.until("ready").nodes, lab.hardware()) == (nodes, made)
