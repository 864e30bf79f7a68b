from emulator.world import World
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.model.candidate import TPU_API
from orchestrator.tpus import commands
from tests.support.lab import ZONE
from tests.support.outsider import make_node


def ready_fleet(lab, size):
    names = [lab.ask(name=f"tpu{index}").name for index in range(size)]
    for name in names:
        lab.until("ready", name)
    return names


def test_one_list_serves_the_whole_zone(make_lab):
    lab = make_lab(world=World(page_size=25))
    lab.cloud.configure(build_seconds=20)
    names = ready_fleet(lab, 50)
    lab.run("5s")

    calls = lab.cloud.calls()
    assert (calls["CreateNode"], calls["GetOperation"], calls["GetNode"]) == (50, 0, 0)
    assert calls["ListOperations"] <= 5
    assert all(operation.done for name in names for operation in lab.jobs(name)[0].operations)


def test_one_tpu_in_a_crowded_zone_is_read_by_name(make_lab):
    lab = make_lab(world=World(page_size=5))
    for index in range(50):
        make_node(lab, f"theirs{index}")
    lab.cloud.configure(build_seconds=20)
    lab.run("2s")
    before = lab.cloud.calls()

    lab.ready()
    assert lab.cloud.calls() - before == {"CreateNode": 1, "GetNode": 10}


def test_a_list_whose_second_page_fails_proves_nothing_gone(make_lab):
    lab = make_lab(world=World(page_size=2))
    names = ready_fleet(lab, 6)
    for _ in range(10):
        lab.cloud.inject("fail", "ListNodes", skip=1)
        lab.run("10s")
    assert {lab.tpu(name).state for name in names} == {"ready"}


def test_a_zone_that_cannot_be_listed_is_still_watched(lab):
    lab.cloud.inject("fail", "ListNodes", times=None, code="PERMISSION_DENIED")
    ready_fleet(lab, 3)
    assert len(lab.hardware()) == 3


def test_a_list_that_began_before_our_last_call_is_ignored(lab, monkeypatch):
    [name, *_] = ready_fleet(lab, 4)
    lab.cloud.set_health(lab.tpu(name).nodes[0].name, "TIMEOUT")
    observe = TpuApi.observe

    def overtaken(*args):
        reading = observe(*args)
        assert reading.changes
        monkeypatch.undo()
        lab.context = lab.open()  # another worker
        lab.do(commands.act, name, "stop")
        lab.until("stopped", name)
        return reading

    monkeypatch.setattr(TpuApi, "observe", overtaken)
    lab.clock.now += lab.settings.timings.rest_poll
    lab.run_task("observe", TPU_API, "demo", ZONE)
    assert lab.tpu(name).state == "stopped"


def test_a_queued_resource_that_waits_is_read_rarely_and_its_turn_is_still_seen(lab):
    lab.cloud.stock_out()
    lab.ask(queued=True)
    lab.run("30s")
    before = lab.cloud.calls()
    lab.run("2m")
    assert (lab.cloud.calls() - before).total() <= 2 * 7

    lab.cloud.restock()
    lab.until("ready", within="20s")
