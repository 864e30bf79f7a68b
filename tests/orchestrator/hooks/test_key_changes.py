"""A run that is under way when its hook's key changes."""

import pytest

from tests.support.hooks import Hooked


def end(hook, **payload):
    return hook.send({"status": "finished", **payload})


@pytest.mark.parametrize("more", [{}, {"attempt": 1}])
def test_the_end_finds_the_run_by_the_key_that_it_started_with(hook, api, more):
    tpu = hook.start(1)["tpu"]
    api.patch("/hooks/train", {"key": "job"})
    api.patch("/hooks/train", {"key": ["run", "attempt"]})

    ended = end(hook, run=1, **more)

    assert (ended["outcome"], ended["tpu"]["id"], ended["tpu"]["state"]) == (
        "torn_down",
        tpu["id"],
        "deleting",
    )


def test_a_repeated_start_gets_no_second_tpu_before_or_after_the_end(hook, api, lab):
    tpu = hook.start(1, attempt=1)["tpu"]
    api.patch("/hooks/train", {"key": ["run", "attempt"]})

    assert hook.start(1, attempt=1)["outcome"] == "duplicate"
    end(hook, run=1, attempt=1)
    lab.until("deleted", tpu["id"])
    assert hook.start(1, attempt=1)["outcome"] == "duplicate"
    assert hook.start(1, attempt=2)["outcome"] == "provisioned"


def test_a_hook_made_again_with_another_key_ends_the_earlier_runs(hook, api):
    hook.start(1)
    api.delete("/hooks/train")
    assert end(Hooked(api, key="job"), run=1, job=9)["tpu"]["state"] == "deleting"


def test_equal_values_under_two_keys_do_not_end_the_wrong_tpu(hook, api):
    ids = [hook.start(run)["tpu"]["id"] for run in (1, 2)]
    api.patch("/hooks/train", {"key": "job"})
    ids.append(hook.start(5, job=7)["tpu"]["id"])

    for _ in range(2):
        end(hook, run=1, job=2)
        end(hook, run=7, job=8)

    assert [api.get(f"/tpus/{id}").json["state"] for id in ids] == ["deleting", "pending", "pending"]


def test_a_key_that_has_only_moved_in_the_payload_names_the_same_run(hook, api):
    hook.start(1)
    api.patch("/hooks/train", {"key": "data.run"})
    assert end(hook, data={"run": 1})["tpu"]["state"] == "deleting"
