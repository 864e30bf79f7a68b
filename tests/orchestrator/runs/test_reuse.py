from datetime import timedelta

import pytest

from orchestrator.limits import offers
from tests.orchestrator.tpus.test_backstops import ON
from tests.support.fake_hosts import HOST_URL
from tests.support.outsider import read_node
from tests.support.runs import Runs
from tpuyard.models.people import NewOffer


def creates(runs):
    return runs.lab.cloud.calls()["CreateNode"]


def test_a_sweep_builds_only_as_many_tpus_as_run_at_once(runs):
    runs.hosts.options["seconds"] = 60
    runs.ask(name="lr", count=6, parallel=2, max_wait="1m", ttl="90s")

    runs.lab.run_until(lambda: all(run.ended_at for run in runs.all()))

    assert [(run.name, run.state) for run in runs.all()] == [(f"lr-{n}", "succeeded") for n in range(1, 7)]
    orders = [order for (host,) in runs.hosts.by_node.values() for order in host.started]
    assert sorted(order.env["TPUYARD_INDEX"] for order in orders) == list("012345")
    runs.lab.run_until(lambda: not runs.lab.hardware())
    assert creates(runs) == 2


def test_a_waiting_run_takes_over_the_tpu_with_its_own_labels_and_ttl(runs):
    ada = runs.user("ada", max_chips=8)
    (host,) = runs.start(actor=ada, labels={"job": "a"})
    runs.ask(actor=ada, name="next", labels={"job": "b"}, ttl="9h")
    host.exit(0)

    assert runs.running("next") == [host]

    runs.lab.run("40s")
    run, tpu = runs.get("next"), runs.lab.tpu("bert")
    assert abs(tpu.expires_at - run.started_at - timedelta(hours=9)) < timedelta(seconds=1)
    assert (run.tries, read_node(runs.lab, host.node).labels["job"]) == (1, "b")
    assert (runs.lab.tpu("next").state, creates(runs)) == ("deleted", 1)


def test_a_tpu_that_may_not_live_for_the_next_runs_ttl_is_not_reused(runs):
    ada = runs.user("ada", max_chips=8, max_ttl="4h")
    (host,) = runs.start(actor=ada)
    runs.ask(actor=ada, name="next")
    runs.lab.run("20s")
    host.exit(0)
    assert runs.running("next") != [host]


@pytest.mark.parametrize(("sweep", "reused"), [({}, False), ({"count": 1}, True)])
def test_a_failure_keeps_the_tpu_from_reuse_except_in_a_sweep(runs, sweep, reused):
    ada = runs.user("ada", max_chips=8)
    (host,) = runs.start(actor=ada, **sweep)
    runs.ask(actor=ada, name="next")
    host.exit(1)
    runs.lab.run("1m")
    assert host.running == reused


def test_a_kept_tpu_serves_the_next_run_at_once_and_goes_when_its_time_is_up(runs):
    (host,) = runs.start(keep="5m", ttl="2m")
    host.exit(0)
    runs.lab.run("3m")
    assert runs.lab.tpu().reason == "kept"

    assert runs.ask(keep="1m").state == "running"
    runs.running()[0].exit(0)

    assert (runs.lab.until("deleted").reason, creates(runs)) == ("finished", 1)


def test_a_kept_tpu_yields_to_its_owners_blocked_request(runs):
    ada = runs.user("ada", max_chips=8)
    runs.start(actor=ada, keep="1h")[0].exit(0)
    runs.until("succeeded")

    runs.start(actor=ada, startup_script="other")

    assert "made room" in runs.lab.events(runs.all()[0].tpu_id, "tpu.deleting")[0].message


def test_a_sweep_gives_up_its_tpu_when_it_is_another_owners_turn(runs):
    runs.lab.do(offers.create, NewOffer(accelerator_type="v6e-8", zone="*", max_chips=8))
    (host,) = runs.start(actor=runs.user("ada"), name="lr", count=3, parallel=1)
    runs.ask(actor=runs.user("bob"))
    runs.lab.step()
    host.exit(0)

    runs.running("bert")

    assert [run.state for run in runs.all(sweep="lr")] == ["succeeded", "waiting", "waiting"]


def test_cancelling_a_sweep_starts_none_of_its_waiting_runs(runs):
    (host,) = runs.start(name="lr", count=4, parallel=2)
    assert [run.state for run in runs.cancel("lr")] == 4 * ["cancelled"]
    runs.lab.run_until(lambda: not runs.lab.hardware())
    assert (len(host.started), creates(runs)) == (1, 2)


@pytest.mark.parametrize(("ttl", "reused"), [("25m", True), ("4h", False)])
def test_a_tpu_is_not_reused_past_a_backstop_that_is_about_to_run(make_lab, tmp_path, ttl, reused):
    settings = ON | {"backstop_grace": "10m", "host_url": HOST_URL, "data_dir": tmp_path}
    runs = Runs(make_lab(poll_interval="20s", **settings))
    ada = runs.user("ada", max_chips=8)
    (host,) = runs.start(actor=ada, ttl="20m")
    runs.ask(actor=ada, name="next", ttl=ttl)
    host.exit(0)
    assert (runs.running("next") == [host]) == reused


def test_flex_start_hardware_serves_short_runs_until_google_ends_it(runs):
    flex = {"actor": runs.user("ada", max_chips=8), "provisioning_model": "flex_start"}
    (host,) = runs.start(**flex, ttl="4h")
    for name, ttl, reused in [("a", "20m", True), ("b", "30m", True), ("c", "4h", False)]:
        runs.ask(**flex, name=name, ttl=ttl)
        host.exit(0)
        assert (runs.running(name) == [host]) == reused


def test_a_run_that_takes_over_after_the_clock_stepped_back_gets_its_whole_warning(runs):
    (host,) = runs.start(keep="5m")
    host.exit(0)
    runs.lab.run("20s")
    runs.lab.clock.now -= timedelta(minutes=50)
    assert runs.ask(ttl="1h").state == "running"

    runs.lab.run("35m")

    assert [event.message[:14] for event in runs.lab.events(type="tpu.expiring")] == ["Expires in 30m"]
