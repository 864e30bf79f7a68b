from base64 import b64encode

import pytest

from tests.support.pages import send, text, visitor
from tests.support.web import refused


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="1m", sweep_interval="1d")


def public_key(letter):
    return "ssh-ed25519 " + b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + letter * 32).decode()


def test_a_move_takes_chips_and_what_is_committed_and_leaves_what_was_spent(lab, api):
    leaver, heir = api.user("leaver", budget=1000), api.user("heir", budget=1000)
    leaver.ask()
    lab.until("ready")
    lab.run("10m")
    before = leaver.get("/me").json
    assert api.patch("/tpus/bert", {"owner": "heir"}).json["tpu"]["owner"] == "heir"

    money = [
        [each.get("/me").json[name] for name in ("chips_held", "spent", "committed")]
        for each in (leaver, heir)
    ]
    assert before["spent"] and money == [[0, before["spent"], 0], [8, 0, before["committed"]]]
    lab.run_until(lambda: lab.cloud.nodes()[0].labels["tpuyard-owner"] == "heir")
    refused(leaver.delete("/tpus/bert"), 403)


def test_a_tpu_that_waited_at_its_old_owners_limit_goes_ahead(lab, api):
    leaver = api.user("leaver", max_chips=8)
    leaver.ask(name="first")
    assert leaver.ask(on_limit="wait").json["tpu"]["reason"] == "limit"
    lab.run("2m")
    api.patch("/tpus/bert", {"owner": "admin"})
    lab.until("ready")


def test_what_cannot_move_stays(lab, api):
    api.user("small", max_chips=4), api.user("poor", budget=1), api.viewer
    api.member.ask()
    api.member.ask(name="busy", command="train")
    for owner, status in {"small": 403, "poor": 403, "viewer": 422, "nobody": 422}.items():
        refused(api.patch("/tpus/bert", {"owner": owner}), status)
    refused(api.member.patch("/tpus/bert", {"owner": "admin"}), 403)
    assert "serves a run" in refused(api.patch("/tpus/busy", {"owner": "admin"}), 409)
    bert = lab.tpu().id
    lab.do(lambda tx, _: setattr(tx.lock(bert).tpu, "holds_secrets", True))
    assert "secrets" in refused(api.patch("/tpus/bert", {"owner": "admin"}), 409)
    assert {tpu["owner"] for tpu in api.items("/tpus")} == {"member"}


def test_the_console_moves_all_that_a_removed_user_left(lab, api):
    api.member.ask()
    api.member.ask(name="busy", command="train")
    api.delete("/users/member")
    page = send(visitor(api).get("/users/member/move"), {"owner": "admin"}).follow()
    assert "Moved 1 of 2 TPUs to admin" in text(page) and "busy: busy serves a run" in text(page)


@pytest.mark.parametrize("keys", [[], [public_key(b"h")]])
def test_the_leavers_ssh_keys_give_way_to_the_new_owners(lab, api, keys):
    api.member.patch("/me", {"ssh_keys": [public_key(b"l")]})
    api.patch("/me", {"ssh_keys": keys})
    api.member.ask()
    lab.until("ready")
    api.patch("/tpus/bert", {"owner": "admin"})
    lab.run_until(lambda: lab.jobs()[-1].state == "succeeded")
    assert lab.cloud.nodes()[0].metadata.get("ssh-keys", "").splitlines() == [
        f"yard-admin:{key}" for key in keys
    ]
