from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from orchestrator.db.tables.core import tpus
from tests.support.hooks import TEMPLATE, Hooked


def test_a_run_gets_a_tpu_and_its_end_removes_it(hook, lab):
    started = hook.start()
    assert started["outcome"] == "provisioned"
    tpu = lab.until("ready", started["tpu"]["id"])

    assert hook.finish()["outcome"] == "torn_down"

    assert lab.until("deleted", tpu.id).reason == "requested"
    assert lab.hardware() == []
    asked = {event.type: event.actor for event in lab.events(tpu.id)}
    assert asked["tpu.requested"] == asked["tpu.deleting"] == "hook:train"


def test_replays_of_an_earlier_run_leave_the_next_its_one_tpu(hook, lab):
    first = lab.until("ready", hook.start(1)["tpu"]["id"])
    hook.finish(1)
    second = lab.until("ready", hook.start(2)["tpu"]["id"])

    replays = [*(hook.finish(1) for _ in range(5)), hook.start(2), hook.start(1)]
    lab.run("30s")

    assert {answer["outcome"] for answer in replays} == {"duplicate"}
    assert [answer["tpu"]["id"] for answer in replays] == [first.id] * 5 + [second.id, first.id]
    assert lab.tpu(second.id).state == "ready"
    assert lab.hardware() == [second.nodes[0].name]


def test_in_any_order_a_run_has_a_tpu_only_if_it_started_first_and_keeps_it_until_its_end(hook, api):
    orders = list(product(["started", "finished"], repeat=3))
    for run, order in enumerate(orders):
        last = [hook.send({"run": run, "status": status}) for status in order][-1]
        expected = None if order[0] == "finished" else "deleting" if "finished" in order else "pending"
        assert (last["tpu"] and last["tpu"]["state"]) == expected, order
    assert len(api.items("/tpus", all=True)) == len(orders) / 2


def test_concurrent_repeats_make_one_tpu(hook, api):
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(hook.start, [run for run in range(3) for _ in range(8)]))
    assert [answer["outcome"] for answer in answers].count("provisioned") == 3
    assert len({answer["tpu"]["id"] for answer in answers}) == len(api.items("/tpus", all=True)) == 3


def test_a_start_that_races_its_end_leaves_nothing_running(hook, api):
    calls = [(call, run) for run in range(10) for call in (hook.start, hook.finish, hook.start)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda pair: pair[0](pair[1]), calls))
    assert {tpu["state"] for tpu in api.items("/tpus", all=True)} <= {"deleting", "deleted"}
    assert len(hook.deliveries(outcome="torn_down")) == 10


def test_a_run_is_remembered_after_its_tpu_was_pruned(hook, lab):
    hook.start()
    with lab.context.database.write() as connection:
        connection.execute(tpus.delete())
    assert [(a["outcome"], a["tpu"]) for a in (hook.start(), hook.finish())] == [
        ("duplicate", None),
        ("torn_down", None),
    ]


def test_a_hook_made_again_carries_on_with_its_runs(hook, api):
    tpu = hook.start()["tpu"]
    api.delete("/hooks/train")
    assert hook.post({"run": 1, "status": "finished"}).status_code == 404

    api.user("ada")
    again = Hooked(api, user="ada")

    assert again.start()["outcome"] == "duplicate"
    ended = again.finish()["tpu"]
    assert (ended["id"], ended["state"]) == (tpu["id"], "deleting")


def test_two_hooks_do_not_share_runs(hook, api):
    assert hook.start()["tpu"]["id"] != Hooked(api, name="other").start()["tpu"]["id"]


def test_the_users_limits_apply_and_a_refused_run_can_be_sent_again(api, lab):
    api.user("ada", max_chips=8)
    hook = Hooked(api, user="ada", template=TEMPLATE | {"on_limit": "refuse"})
    first = hook.start(1)["tpu"]
    assert first["owner"] == "ada"

    refused = hook.post({"run": 2, "status": "started"})
    assert refused.status_code == 422
    assert "chips" in refused.json["detail"]

    hook.finish(1)
    lab.until("deleted", first["id"])
    assert hook.start(2)["outcome"] == "provisioned"


@pytest.mark.parametrize(
    ("method", "path", "body", "why"),
    [
        ("DELETE", "/users/ada", None, "has been removed"),
        ("PATCH", "/users/ada", {"role": "viewer"}, "viewer"),
        ("PATCH", "/hooks/train", {"enabled": False}, "not enabled"),
    ],
)
def test_a_hook_that_may_start_nothing_still_ends_its_runs(api, method, path, body, why):
    api.user("ada")
    hook = Hooked(api, user="ada")
    hook.start(1)
    assert api.call(method, path, body).status_code in (200, 204)

    assert why in hook.post({"run": 2, "status": "started"}).text
    assert hook.finish(1)["tpu"]["state"] == "deleting"
    assert len(api.items("/tpus", all=True)) == 1


def test_the_sender_is_not_told_the_templates_secrets(api):
    hook = Hooked(api, template=TEMPLATE | {"metadata": {"key": "hunter2"}, "command": "login hunter2"})
    assert "hunter2" not in str([hook.start(), hook.start(), hook.finish()])
