import pytest

from orchestrator.backends import kinds
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.tpus import commands
from tests.support.outsider import make_node


def accepted(lab):
    lab.ask()


def waiting_for_capacity(lab):
    lab.cloud.stock_out()
    lab.ask()
    lab.run_until(lambda: lab.tpu().reason == "no_capacity")


def unanswered(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=20)
    lab.ask()
    lab.work()


def building(lab):
    lab.cloud.hold()
    lab.ask()
    lab.run("5s")


def building_and_undeletable(lab):
    lab.cloud.configure(build_seconds=60, delete_while_creating=False)
    lab.ask()
    lab.run("5s")


def queued(lab):
    lab.cloud.stock_out()
    lab.ask(queued=True)
    lab.run("5s")


def ready(lab):
    lab.ready()


def multislice(lab):
    lab.ready(slices=3)


def changing(lab):
    lab.ready()
    lab.do(commands.act, "bert", "stop")
    lab.work()


def stopped(lab):
    changing(lab)
    lab.until("stopped")


def in_an_unknown_state(lab):
    lab.cloud.set_state(lab.ready().nodes[0].name, "HIDDEN")
    lab.until("changing")


def deleting(lab):
    lab.ready()
    lab.delete()
    lab.work()


@pytest.mark.parametrize(
    "arrive",
    [
        *(accepted, waiting_for_capacity, unanswered, building, building_and_undeletable, queued),
        *(ready, multislice, changing, stopped, in_an_unknown_state, deleting),
    ],
)
def test_a_delete_in_any_state_leaves_nothing(lab, arrive):
    arrive(lab)
    job = lab.delete().job

    assert lab.until("deleted").reason == "requested"
    assert lab.hardware() == []
    lab.run("40s")
    assert lab.hardware() == []
    assert len(lab.events(type="tpu.deleted")) == 1
    assert lab.delete().job.id == job.id
    assert all(job.state.ended and all(each.done for each in job.operations) for job in lab.jobs())


def test_deletion_is_retried_whatever_the_error(make_lab):
    lab = make_lab(poll_interval="10s")
    lab.ready()
    lab.cloud.inject("fail", "DeleteNode", times=None, code="PERMISSION_DENIED", message="Not today")
    lab.delete()
    lab.run("30m")
    tpu = lab.tpu()
    assert tpu.state == "deleting" and "Not today" in tpu.message and tpu.next_try_at > lab.clock.now

    lab.cloud.clear_faults()
    lab.cloud.inject("fail_operation", "DeleteNode")
    lab.until("deleted", within="2h")
    lab.run("1m")

    assert lab.hardware() == []
    assert [bool(each.error) for each in lab.jobs()[-1].operations] == [True, False]


def test_it_is_not_deleted_while_it_cannot_be_read(lab):
    lab.ready()
    lab.delete()
    lab.work()
    lab.cloud.configure(access="forbidden")
    lab.run("2m")
    assert (lab.tpu().state, lab.hardware()) == ("deleting", [])

    lab.cloud.configure(access="open")
    lab.until("deleted")


def test_an_unanswered_create_is_waited_for_before_the_end(lab):
    lab.cloud.inject("hang", "CreateNode")
    lab.ask()
    lab.work()
    asked_at = lab.clock.now
    lab.delete()

    assert lab.until("deleted").ended_at - asked_at >= 9.9 * lab.settings.call_timeout


def test_only_ours_are_touched(lab):
    theirs = [
        make_node(lab, "bert-aaaaaa", labels={"tpuyard-installation": "another"}),
        make_node(lab, "bert"),
    ]
    lab.ready()
    lab.delete()
    lab.until("deleted")
    assert sorted(lab.hardware()) == sorted(theirs)


def test_a_newcomer_under_our_name_is_left_alone_even_with_our_labels(lab):
    lab.ready()
    [ours] = lab.cloud.nodes()
    lab.cloud.delete(ours.name, at_once=True)
    theirs = make_node(lab, ours.id, labels=ours.labels)

    lab.delete()
    lab.until("deleted")
    assert lab.hardware() == [theirs]


def test_somebody_else_removing_the_queued_resource_first_is_success(lab, monkeypatch):
    lab.ready(queued=True)
    delete = TpuApi.delete

    def too_late(backend, address, *rest):
        lab.cloud.delete(kinds.path(address), at_once=True)
        return delete(backend, address, *rest)

    monkeypatch.setattr(TpuApi, "delete", too_late)
    lab.delete()
    lab.until("deleted", within="5s")
    assert lab.hardware() == []
    assert len(lab.events(type="tpu.deleted")) == 1


def test_a_released_tpu_keeps_its_hardware(lab):
    [node] = lab.ready(ttl="10s").nodes
    assert lab.do(commands.release, "bert").state == "released"
    lab.run("1m")
    assert lab.hardware() == [node.name]
