import json

import pytest

from orchestrator.accounts import users
from orchestrator.db.database import Database
from orchestrator.model.errors import NotFound
from orchestrator.ops import alarms, backup
from orchestrator.runs import hosts as service
from orchestrator.runs import secrets
from orchestrator.tpus import commands
from tests.support.fake_hosts import HOST_URL
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.outsider import read_node
from tests.support.runs import Runs

POD = {"accelerator_type": "v6e-16"}
SPOT = {"provisioning_model": "spot", "on_preemption": "recreate"}


def test_a_run_starts_on_all_hosts_ends_and_its_tpu_goes(runs):
    hosts = runs.start(env={"LR": "3e-4"}, slices=2, **POD)
    assert [host.started[0].env for host in hosts] == 8 * [
        {"LR": "3e-4", "TPUYARD_RUN": "bert", "TPUYARD_TRY": "1"}
        | {"TPUYARD_HOSTS": ",".join(f"10.0.0.{n}" for n in range(1, 9))}
    ]
    assert "train" not in read_node(runs.lab, hosts[0].node).metadata["startup-script"].split("agent=")[0]
    for host in hosts:
        host.output = b"done\n"
        host.exit(0)

    run = runs.until("succeeded")

    tpu = runs.lab.until("deleted")
    assert (run.exit_status, run.tries, tpu.reason, runs.lab.hardware()) == (0, 1, "finished", [])
    assert [result.output for result in tpu.results] == runs.log() == 8 * ["done\n"]
    with pytest.raises(service.UnknownHost):
        service.orders(runs.lab.context, hosts[0].key)


def test_no_host_starts_until_every_set_up_has_ended(runs):
    runs.hosts.options["setup"] = "running"
    runs.ask(**POD)
    runs.lab.run_until(lambda: "startup script" in runs.get().message)
    *others, last = runs.hosts.of()
    for host in others:
        host.setup = "done"
    runs.lab.run("12m")
    assert runs.get().message == "Waiting for the startup script to end on worker 3."
    assert not any(host.started for host in others)

    last.setup = "done"
    runs.running()


def test_a_late_report_from_the_set_up_holds_up_no_run(runs):
    runs.lab.ready()
    (host,) = runs.start(name="first", on="bert")
    host.exit(0)
    runs.until("succeeded", "first")
    host.send(None, setup="running")
    runs.start(name="second", on="bert")


def test_a_run_that_is_reopened_waits_until_hosts_that_never_stopped_are_gone(make_lab):
    runs = Runs(make_lab(poll_interval="1m", host_url=HOST_URL))
    first, second = runs.start(slices=2, **SPOT)
    second.obeys_stop = False
    first.exit(1)
    runs.until("failed")
    runs.lab.cloud.inject("fail", "Delete*", error="unavailable", times=None)
    runs.lab.cloud.lose_node(first.node)
    runs.lab.run_until(lambda: "earlier hardware" in runs.get().message, within="40m")
    assert runs.get().tries == 1

    runs.lab.cloud.clear_faults()
    runs.running(tries=2, within="3h")


def test_a_retry_waits_until_every_host_has_stopped_and_the_last_failure_is_told_at_once(runs):
    hosts = runs.start(retries=1, callback_url="https://example.org/", **POD)
    hosts[3].obeys_stop = False
    hosts[1].exit(3)
    runs.lab.run("1m")
    assert [host.running for host in hosts] == [False, False, False, True]
    assert runs.get().tries == 1

    hosts[3].obeys_stop = True
    runs.running(tries=2)[2].exit(7)

    run, tpu = runs.until("failed"), runs.lab.tpu()
    assert (run.exit_status, run.message) == (7, "The command ended with status 7 on worker 2.")
    assert (tpu.state, tpu.reason) == ("ready", "command_failed")
    assert (tpu.expires_at - run.ended_at).total_seconds() == 15 * 60


def test_extend_moves_the_end_of_a_tpu_that_is_kept_to_debug(runs):
    runs.start(keep_on_failure="2m", ttl="10m")[0].exit(1)
    failed_at = runs.until("failed").ended_at

    end = runs.lab.do(commands.extend, "bert", "10m").expires_at

    assert (end - failed_at).total_seconds() == 12 * 60
    assert runs.lab.until("failed", within="20m").reason == "command_failed"
    assert runs.lab.events(type="tpu.deleting")[0].at >= end


def preempt(runs, hosts):
    hosts[0].silent = True
    runs.lab.cloud.preempt(hosts[0].node)


def repair(runs, hosts):
    runs.lab.cloud.set_state(hosts[-1].node, "REPAIRING", 200)
    hosts[-1].get_new_disk()


def reset(runs, hosts):
    runs.lab.do(commands.act, "bert", "reset")


@pytest.mark.parametrize("cause", [preempt, repair, reset])
@pytest.mark.parametrize("seen_late", [False, True])
def test_a_failure_that_google_caused_starts_the_whole_run_again_and_spends_no_retry(runs, cause, seen_late):
    hosts = runs.start(slices=2, **SPOT)
    hosts[0].output = b"step 1\n"
    runs.lab.step()
    hosts[0].exit(1)
    if seen_late:
        runs.until("failed")
    cause(runs, hosts)

    for host in runs.running(tries=2):
        host.exit(0)

    assert runs.until("succeeded").tries == 2
    assert runs.log()[0] == "step 1\n"
    assert len(runs.lab.events(type="run.failed")) == seen_late


def test_a_preemption_that_first_shows_as_a_host_going_away_is_not_called_a_repair(runs):
    [host] = runs.start(**SPOT)
    host.exit(1)
    runs.until("failed")

    runs.lab.cloud.set_state(host.node, "HIDING")
    runs.until("waiting")

    assert "preempted" in runs.lab.events(type="run.restarting")[0].message


def test_stopping_and_starting_its_tpu_does_not_reopen_a_failed_run(runs):
    runs.start()[0].exit(1)
    runs.until("failed")
    for action, state in [("stop", "stopped"), ("start", "ready")]:
        runs.lab.do(commands.act, "bert", action)
        runs.lab.until(state)
    assert (runs.get().state, runs.lab.tpu().reason) == ("failed", "command_failed")


def test_a_reboot_starts_a_new_try(runs):
    hosts = runs.start(**POD)
    hosts[0].exit(1)
    hosts[2].reboot()
    runs.running(tries=2)


def test_hosts_that_never_call_are_named_and_given_up_on(runs):
    runs.hosts.options["silent"] = True
    runs.ask(keep_on_failure="0s", **POD)
    runs.lab.run_until(runs.hosts.of)
    runs.hosts.of()[1].silent = False

    run = runs.until("failed")

    assert "workers 0, 2 and 3 for 10m" in run.message and "TPUYARD_HOST_URL" in run.message
    assert runs.lab.until("failed").message == run.message


@pytest.mark.parametrize(("silent", "state"), [(3, "failed"), (4, "running")])
def test_silent_hosts_are_given_up_on_only_while_another_is_heard(make_lab, silent, state):

    runs = Runs(make_lab(poll_interval="2m", host_url=HOST_URL))
    for host in runs.start(**POD)[:silent]:
        host.silent = True
    runs.lab.run("35m")
    assert runs.get().state == state
    assert "workers 0, 1" in runs.get().message


def test_cancel_stops_the_command_and_then_deletes_the_tpu(runs):
    (host,) = runs.start()
    assert runs.cancel()[0].state == "cancelled"
    runs.hosts.step()
    assert (host.running, runs.lab.tpu().state) == (False, "deleting")
    assert runs.cancel()[0].state == "cancelled"


def test_a_run_ends_with_its_tpu_and_keeps_its_log(runs):
    runs.start(ttl="3m")[0].output = b"so far\n"
    assert (runs.until("failed").reason, runs.log()) == ("expired", ["so far\n"])


def test_runs_on_a_tpu_take_turns_and_leave_it(runs):
    runs.lab.ready(name="box")
    (host,) = runs.start(on="box", name="first", ttl="2m")
    runs.ask(on="box", name="dropped", count=2)
    runs.ask(on="box", name="second")
    runs.cancel("dropped")

    runs.running("second")[0].exit(1)

    runs.until("failed", "second")
    assert [order.env["TPUYARD_RUN"] for order in host.started] == ["first", "second"]
    assert (runs.get("first").reason, runs.lab.tpu("box").reason) == ("expired", None)


def test_a_secret_goes_only_to_a_host_that_is_about_to_start(runs):
    runs.lab.do(secrets.put, "TOKEN", "hunter2")
    (host,) = runs.start(secrets=["TOKEN"], retries=1)
    assert host.started[0].secrets == {"TOKEN": "hunter2"}
    assert service.orders(runs.lab.context, host.key).try_ is None
    with pytest.raises(NotFound):
        service.upload_piece(runs.lab.context, host.key, "0" * 64, 0)

    runs.lab.do(secrets.remove, "TOKEN")
    host.exit(1)
    assert "has no secret TOKEN" in runs.until("failed").message


def test_a_second_key_does_not_displace_the_first(runs):
    first, other, *_ = runs.start(idle_timeout="1h", **POD)  # so that guest attributes are still read
    key = first.key
    first.prove()
    runs.lab.run("6m")

    service.orders(runs.lab.context, key)
    with pytest.raises(service.UnknownHost):
        service.orders(runs.lab.context, first.key)
    assert other.running


def test_scripts_hedge_and_are_held_but_those_that_google_runs_do_not(runs):
    runs.lab.cloud.hold()
    zones = {"zones": [ZONE, OTHER_ZONE], "provisioning_model": "spot"}
    runs.ask(startup_script="setup", **zones)
    runs.ask(name="lone", metadata={"shutdown-script": "save"}, **zones)
    runs.lab.run("15m")
    assert [len(runs.lab.attempts(name)) for name in ("bert", "lone")] == [2, 1]

    runs.lab.cloud.release()
    (winner,) = runs.running()
    script = read_node(runs.lab, winner.node).metadata["startup-script"]
    assert json.dumps({"hold": True})[1:-1] in script
    assert [host for name, (host,) in runs.hosts.by_node.items() if "bert" in name and host.started] == [
        winner
    ]


def test_an_address_that_no_host_reaches_raises_an_alarm_until_one_does(make_lab):
    def kinds():
        return [alarm.kind for alarm in lab.read(alarms.current, lab.clock.now, lab.settings)]

    lab = make_lab(poll_interval="1m", host_url=HOST_URL)
    runs = Runs(lab, reached=False)
    runs.hosts.options["silent"] = True
    runs.ask(retries=1)
    runs.until("failed")
    assert kinds() == ["hosts_unreached"]

    runs.hosts.of()[0].silent = False
    lab.step()
    assert kinds() == []


def test_after_a_restore_a_run_waits_for_resume_and_then_follows_its_hosts(runs, tmp_path):
    lab, (host,) = runs.lab, runs.start(retries=1)
    backup.back_up(lab.context.database, tmp_path / "backup.db")
    host.exit(1)
    runs.running(tries=2)

    lab.close()
    lab.settings = lab.settings.model_copy(update={"database_url": f"sqlite:///{tmp_path}/restored.db"})
    backup.restore(Database(lab.settings.database), tmp_path / "backup.db", lab.clock.now)
    lab.context = lab.open()
    host.exit(0)
    lab.run("30s")
    assert runs.get().state == "running"
    lab.resume()

    assert (runs.until("succeeded").tries, len(host.started)) == (2, 2)


def test_a_run_is_forgotten_with_its_tpu_and_not_inherited_by_a_namesake(make_lab):
    runs = Runs(make_lab(poll_interval="20s", host_url=HOST_URL, retention="5m"))
    runs.start(actor=runs.user("ada"), count=1)[0].exit(0)
    runs.lab.do(users.remove, "ada")
    runs.user("ada")
    assert runs.until("succeeded", "bert-1").owner == "ada:removed-1"
    runs.lab.run_until(lambda: not runs.all(), within="15m")


def test_the_log_names_the_hardware_that_won_among_alternatives(runs):
    runs.lab.cloud.stock_out(ZONE)
    runs.start(alternatives=[{"zones": [OTHER_ZONE], "provisioning_model": "spot"}])
    assert runs.log() == [f"It got a v6e-8 (spot) in {OTHER_ZONE}."]
