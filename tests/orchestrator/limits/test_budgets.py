"""A v6e-8 costs $10 an hour here, and $20 in the other zone."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from orchestrator.db.tables.core import tpus
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.receiver import Receiver
from tests.support.runs import Runs
from tests.support.web import Api, at_once, refused

URL = "http://10.0.0.1:8080"


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="1m", host_url=URL)


@pytest.fixture
def api(lab):
    api = Api(lab)
    api.post("/offers", {"price": 1.25, "zone": ZONE})
    api.post("/offers", {"price": 2.5, "zone": OTHER_ZONE})
    return api


@pytest.fixture
def ada(api):
    return api.user("ada", budget=100)


def money(user):
    me = user.get("/me").json
    return pytest.approx((me["spent"], me["committed"], me["left"]), abs=0.8)


def set_price(api, price):
    (offer,) = (each for each in api.items("/offers") if each["zone"] == ZONE)
    assert api.patch(f"/offers/{offer['id']}", {"price": price}).status_code == 200


def preempt(lab):
    lab.cloud.preempt(lab.cloud.nodes()[0].name)
    lab.run_until(lambda: lab.events(type="tpu.preempted"))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"ttl": "11h"}, "can cost $110.00, at $10.00 an hour. Of ada's budget of $100.00"),
        ({"ttl": "6h", "zones": [ZONE, OTHER_ZONE]}, "can cost $120.00"),
        ({"ttl": "6h", "alternatives": [{"accelerator_type": "v6e-16", "after": "30m"}]}, "can cost $120.00"),
        ({"ttl": "6h", "slices": 2, "queued": True}, "can cost $120.00"),
        ({"ttl": "11h", "on_limit": "wait"}, "can cost $110.00"),
        ({"ttl": "never"}, "the ttl cannot be never"),
        ({"zones": ["us-central1-b"], "provisioning_model": "reserved"}, "price is unknown"),
    ],
)
def test_a_request_counts_its_dearest_candidate_for_its_whole_ttl(api, fields, words):
    api.post("/offers", {"zone": "us-central1-b"})
    ada = api.user("ada", budget=100, max_ttl="never")
    assert words in str(refused(ada.ask(**fields), 403))
    assert money(ada) == (0, 0, 100)
    assert ada.ask(ttl="10h").status_code == 202


def test_what_is_committed_becomes_spent_or_comes_back(lab, api, ada):
    ada.ask(ttl="8h", zones=[ZONE])
    assert money(ada) == (0, 80, 20)
    lab.until("ready")
    lab.run("30m")
    assert money(ada) == (5, 75, 20)
    assert "$20.00 is left" in str(refused(ada.ask(name="more", ttl="3h"), 403))
    for user in (ada, api):
        assert "The extension can cost $30.00" in str(
            refused(user.post("/tpus/bert/extend", {"by": "3h"}), 403)
        )
    ada.post("/tpus/bert/extend", {"by": "1h"})
    assert money(ada) == (5, 85, 10)
    ada.delete("/tpus/bert")
    lab.until("deleted")
    assert money(ada) == (5, 0, 95)
    assert [each["name"] for each in api.items("/budgets")] == ["ada"]


def test_a_tpu_that_is_held_past_its_expiry_frees_nothing_for_others(lab, ada):
    ada.ask(ttl="1h", zones=[ZONE])
    lab.until("ready")
    with lab.context.database.write() as connection:  # as a restore does
        connection.execute(tpus.update().values(held=True, due_at=lab.clock.now))
    lab.step()
    ada.ask(name="other", ttl="5h", zones=[ZONE], queued=True)
    lab.clock.now += timedelta(hours=4)
    assert ada.get("/me").json["committed"] >= 50


def test_a_request_is_warned_once_most_is_spent_or_committed(lab, api, ada):
    api.user("bo", budget=5)
    assert ada.ask(ttl="7h").json["warnings"] == []
    assert "$20.00 is left" in ada.ask(name="more", ttl="1h").json["warnings"][0]
    runs = Runs(lab)
    runs.ask(runs.user("ada"), name="last", ttl="1h")
    assert "$10.00 is left" in runs.log("last")[0]
    assert [each["name"] for each in ada.items("/budgets")] == ["ada"]


def test_it_holds_under_concurrent_requests(ada):
    replies = at_once(ada, 8, lambda each, n: each.ask(name=f"t{n}", ttl="3h"))
    assert sorted(reply.status_code for reply in replies) == [202] * 3 + [403] * 5
    assert money(ada) == (0, 90, 10)


def test_the_default_binds_members_and_survives_a_replacement_of_the_defaults(api):
    api.patch("/defaults", {"budget": 30})
    api.put("/defaults", {"ttl": "1h"})
    refused(api.user("bo").ask(), 403)
    assert api.ask().status_code == 202


def test_a_new_month_forgets_what_was_spent_but_not_what_is_committed(lab, ada):
    lab.clock.now = datetime(2030, 1, 31, 23, 30, tzinfo=UTC)
    ada.ask(ttl="9h")
    lab.until("ready")
    lab.run("1h")
    expected = 10 * ((lab.clock.now - datetime(2030, 2, 1, tzinfo=UTC)) / timedelta(hours=1))
    assert money(ada) == (expected, 80, 20 - expected)
    ada.delete("/tpus/bert")
    lab.until("deleted")
    assert money(ada) == (expected, 0, 100 - expected)


def test_admitted_work_outlasts_a_lowered_budget_and_free_work_is_still_taken(lab, api, ada):
    ada.ask(provisioning_model="spot", on_preemption="recreate")
    lab.until("ready")
    api.patch("/users/ada", {"budget": 0})
    preempt(lab)
    lab.until("ready")
    refused(ada.ask(name="paid"), 403)
    set_price(api, 0)
    assert ada.ask(name="free").status_code == 202


@pytest.mark.parametrize(("price", "state"), [(2.5, "ready"), (5, "failed")])
def test_a_replacement_at_a_higher_price_must_fit(lab, api, ada, price, state):
    ada.ask(provisioning_model="spot", on_preemption="recreate")
    lab.until("ready")
    set_price(api, price)
    lab.run("2m")
    assert lab.tpu().state == "ready"
    preempt(lab)
    assert ("ada's budget" in lab.until(state, within="20m").message) == (state == "failed")


def test_a_sweep_takes_turns_within_the_budget_and_stops_at_its_end(lab, api):
    runs = Runs(lab)
    runs.ask(runs.user("ada", budget=24), name="lr", count=4, ttl="1h")
    lab.work()
    assert [bool(run.tpu_id) for run in runs.all()] == [True, True, False, False]
    assert "budget" in runs.get("lr-3").message
    first, second = runs.running("lr-1"), runs.running("lr-2")
    first[0].exit(0)
    third = runs.running("lr-3")
    lab.run("45m")
    for host in (*second, *third):
        host.exit(0)
    assert "ada's budget" in runs.until("failed", "lr-4").message
    assert [run.state for run in runs.all()] == ["succeeded"] * 3 + ["failed"]


def test_there_is_one_notice_at_four_fifths(make_lab):
    with Receiver() as receiver:
        lab = make_lab(poll_interval="2m", notify_url=receiver.url, callback_allow="127.0.0.1/32")
        Api(lab).user("ada", budget=21.6).ask(ttl="1h")
        lab.until("ready")
        for duration, count in [("44m", 0), ("6m", 1), ("1m", 1)]:
            lab.run(duration)
            lab.run_task("run_periodic", "budgets")
            lab.step()
            notices = [seen.json for seen in receiver.seen if seen.json["type"] == "budget.low"]
            assert len(notices) == count
    assert "Of ada's budget of $21.60" in notices[0]["text"]


def test_the_check_reads_no_tpu(lab, ada):
    ada.ask(name="first")
    statements = []
    event.listen(
        lab.context.database.engine, "before_cursor_execute", lambda *args: statements.append(args[2])
    )
    refused(ada.ask(ttl="7h"), 403)
    assert any("FROM balances" in each for each in statements)
    assert not [each for each in statements if "tpus" in each or "attempts" in each or "charges" in each]
