import pytest

from tests.support.outsider import make_node
from tests.support.pages import error_at, send, visitor
from tests.support.receiver import Receiver
from tests.support.web import refused


@pytest.fixture
def lab(make_lab):
    return make_lab(callback_allow="127.0.0.1/32", poll_interval="2m", sweep_interval="1d")


@pytest.fixture
def inbox(api):
    with Receiver() as receiver:
        assert api.member.patch("/me", {"notify_url": receiver.url}).json["notify_url"] == f"{receiver.url}/"
        yield receiver


def types(inbox):
    return [seen.json["type"] for seen in inbox.seen]


def test_owners_hear_of_their_own_tpus_with_a_link_that_opens(lab, api, inbox):
    api.ask(name="theirs")
    api.member.ask()
    lab.until("ready")
    api.member.delete("/tpus/bert")
    lab.run("5m")

    assert types(inbox) == ["tpu.ready", "tpu.deleted"]
    notice = inbox.seen[0].json
    assert notice["text"].endswith(notice["link"]) and "bert" in visitor(api.member).get(notice["link"])
    assert inbox.url not in api.get("/users/member").text + api.get("/audit").text + api.get("/export").text


@pytest.mark.parametrize(
    ("action", "state", "when"),
    [("delete", "deleted", ("* * * * *", "45m")), ("stop", "stopped", ("45 9 * * *", "1m"))],
)
def test_a_cleanup_rule_warns_once_and_in_time(lab, api, inbox, action, state, when):
    api.member.ask()
    api.member.ask(name="safe", protected=True)
    api.post(
        "/cleanup-rules", {"name": "r", "cron": when[0], "action": action, "match": {"older_than": when[1]}}
    )
    lab.run("25m")
    assert types(inbox) == ["tpu.ready", "tpu.ready", f"tpu.will_{action}"] and lab.tpu().state == "ready"
    lab.until(state, within="30m")
    assert types(inbox).count(f"tpu.will_{action}") == 1


def test_silence_and_an_admins_doing_are_told_of_first(lab, api, inbox):
    api.member.ask(heartbeat_timeout="20m")
    lab.run_until(lambda: "tpu.will_delete" in types(inbox), within="25m")
    api.post("/tpus/bert/stop")
    lab.until("stopped")
    api.delete("/tpus/bert")
    lab.run("5m")
    assert types(inbox) == ["tpu.ready", "tpu.will_delete", "job.requested", "tpu.deleting", "tpu.deleted"]
    stopping, deleting, deleted = (seen.json["text"] for seen in inbox.seen[2:])
    assert "Asked to stop. By admin." in stopping and "Deletion asked for by admin." in deleting
    assert "It is gone." in deleted and "gone" not in deleting


def test_owners_hear_that_a_stray_was_adopted_for_them_and_when_it_ends(lab, api, inbox):
    api.patch("/me", {"notify_url": inbox.url})
    for owner in ("admin", "member"):
        api.post("/strays/adopt", {"name": make_node(lab, f"of-{owner}"), "ttl": "2d", "owner": owner})
    lab.run("5m")

    [text] = [seen.json["text"] for seen in inbox.seen if seen.json["type"] == "tpu.adopted"]
    assert text.startswith("member's of-member") and "It expires within 2d. By admin." in text


def test_only_the_chosen_events_come_and_those_of_runs_and_budgets_too(lab, api, inbox):
    page = visitor(api.member).get("/notices")
    send(page, {"tpu.ready": None, "tpu.failed": None}, status=303)
    api.patch("/users/member", {"budget": 10})
    api.member.ask(command="train", ttl="25m")
    lab.until("deleted", within="40m")
    lab.run("1h")  # budgets are looked at every thirty polls
    assert {"run.failed", "budget.low"} <= set(types(inbox)) and "tpu.ready" not in types(inbox)
    assert types(inbox).count("run.failed") == 1
    assert "must be one of" in refused(api.member.patch("/me", {"notify_events": ["tpu.redy"]}), 422)


def test_the_address_is_guarded_as_any_callbacks(lab, api, inbox):
    lab.settings.callback_allow.clear()
    api.member.ask()
    lab.run_until(lambda: lab.events(type="callback.failed"))
    assert "member's notify_url: its address is not public" in lab.events(type="callback.failed")[0].message
    assert not inbox.seen


def test_an_address_that_could_never_be_sent_to_is_refused_when_it_is_set(lab, api, inbox):
    lab.settings.callback_allow.clear()
    other = f"{inbox.url}/other"
    assert "TPUYARD_CALLBACK_ALLOW" in refused(api.member.patch("/me", {"notify_url": other}), 422)
    page = send(visitor(api.member).get("/notices"), {"notify_url": other}, status=422)
    assert "not public" in error_at(page, "notify_url")
    assert api.member.get("/me").json["notify_url"] == f"{inbox.url}/"
