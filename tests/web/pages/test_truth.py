"""A page says what is so, and offers only what can be done."""

import pytest
from sqlalchemy.exc import OperationalError

from emulator.world import World
from orchestrator.backends import lookups
from tests.support.hooks import Hooked
from tests.support.lab import OTHER_ZONE, REQUEST, ZONE
from tests.support.pages import error_at, form_of, post, send, text


@pytest.fixture
def lab(make_lab, monkeypatch):
    monkeypatch.setattr(lookups, "SLOW_SECONDS", 30)  # a busy machine is not a slow Google
    return make_lab(world=World(strict=True), poll_interval="20s")


def test_a_stuck_deletion_is_not_called_deleted_and_can_be_read_and_released(api, lab, admin):
    hook = Hooked(api)
    hook.start()
    for name in ("a", "b", "c"):
        lab.ready(name=name)
    lab.cloud.inject("fail", "DeleteNode", code="PERMISSION_DENIED", times=10_000)
    hook.finish()
    for name in ("a", "b", "c"):
        lab.delete(name)
    lab.run_until(lambda: len(api.items("/alarms")) == 4, "30m")

    fleet, page = admin.get("/"), admin.get("/tpus/c")

    assert "Deleted" not in text(page) and "Being deleted" in text(page, "svg")
    assert text(admin.get("/webhooks/train/deliveries"), "tbody .pill").startswith("Ended the run Deleting")
    assert (
        "admin's c (c-" in text(fleet, "[role=alert]") and text(fleet, "[role=alert]").count("billing") == 4
    )
    assert "Last answer" in text(fleet, f"#{lab.tpu('c').id}")
    send(fleet.click("Release", index=0), status=303)
    assert lab.tpu("c").state == "released" and "Release" in text(page, ".heading")


def test_an_action_is_followed_to_its_end_and_none_is_offered_meanwhile(lab, admin):
    lab.ready()
    page = send(admin.get("/tpus/bert").click("Stop")).follow()
    assert text(page, ".notice:not(#stale *)") == "Stop is under way."
    assert "Simulate" not in text(page) and admin.get("/tpus/bert/actions/stop", status=409)
    lab.until("stopped")
    assert text(admin.get("/tpus/bert"), "svg .label") == f"{ZONE} · Stopped"

    lab.cloud.inject("fail", "StartNode", code="PERMISSION_DENIED")
    send(admin.get("/tpus/bert").click("Start"))
    lab.run_until(lambda: lab.jobs()[-1].ended_at)

    assert text(admin.get("/tpus/bert"), "[role=alert]").startswith("Start failed.")


def test_an_edit_that_google_refuses_is_never_called_saved(lab, admin):
    lab.ready()
    lab.cloud.inject("fail", "UpdateNode", code="INVALID_ARGUMENT")

    assert "Saved" not in text(send(admin.get("/tpus/bert/edit"), {"tags": "web"}).follow())
    lab.run_until(lambda: lab.jobs()[-1].ended_at)

    assert "Update failed." in text(admin.get("/tpus/bert"))
    assert "Nothing was changed" in text(send(admin.get("/tpus/bert/edit")).follow())


def test_an_extension_says_the_new_lifetime_and_flex_start_offers_none(lab, admin):
    lab.ask()
    lab.ask(name="flex", provisioning_model="flex_start")

    assert "will have 6h from when it is ready" in text(send(admin.get("/tpus/bert/extend")).follow())
    assert "Extend" not in text(admin.get("/tpus/flex"), ".side")
    assert "+1h" not in text(admin.get("/"), f"#{lab.tpu('flex').id}")


def test_slices_show_as_they_come_and_each_has_its_ssh_line(api, lab, admin):
    lab.ask(slices=2, provisioning_model="spot")
    lab.cloud.hold(id="bert-*")
    lab.run_until(lambda: lab.tpu().nodes)
    assert "At Google" in text(admin.get("/tpus/bert"), "h2")
    lab.cloud.release()

    names = [node.name.rpartition("/")[2] for node in lab.until("ready").nodes]
    assert all(f"ssh {name} " in text(admin.get("/tpus/bert")) for name in names)
    api.post("/tpus/bert/release")
    lab.run_until(lambda: api.items("/strays"))
    assert "2 \N{MULTIPLICATION SIGN} v6e-8 spot" in text(admin.get("/strays"))


@pytest.mark.parametrize(
    ("path", "typed", "doubt"),
    [
        ("/offers/new", {"zone": "europe-west4"}, "For a region, write europe-west4-*"),
        ("/offers/new", {"zone": "europe-*", "accelerator_type": "v4-*"}, "lists no v4-* in europe-*"),
        ("/offers/new", {"accelerator_type": "v6e-256"}, "their default limit is 64"),
        ("/defaults", {"zones": "us-east5-x"}, "Did you mean us-east5-"),
        ("/defaults", {"ttl": "30d"}, "A member who takes these defaults is refused"),
        ("/cleanup-rules/new", {"name": "night", "match.owner": "nobody"}, "There is no user nobody"),
        ("/defaults", {"zones": "us-*", "accelerator_type": "v5e-8"}, ""),
    ],
)
def test_saving_what_can_never_work_warns(admin, path, typed, doubt):
    reply = send(admin.get(path), typed)
    page = (send(reply) if reply.status_code == 409 else reply).follow()

    warnings = text(page, "main > .notice.warn")
    assert "Saved" in text(page) and doubt in warnings and bool(warnings) == bool(doubt)


def test_a_trial_warns_of_a_template_that_can_never_work(api, admin):
    Hooked(api, template={"accelerator_type": "v4-8", "zones": [OTHER_ZONE], "ttl": "1h"})

    tried = send(admin.get("/webhooks/train/try"), {"payload": '{"run": 1, "status": "started"}'})

    assert f"Google lists no v4-8 in {OTHER_ZONE}" in text(tried, "#answer") and not tried.html.select(
        ".good"
    )
    assert "curl http://localhost/hooks/train" in text(admin.get("/webhooks/train/deliveries"))


def test_a_price_shows_whole_and_counts_for_held_chips(api, lab, admin):
    offer = api.post("/offers", {"price": 1}).json["id"]
    lab.ready()

    page = send(admin.get(f"/offers/{offer}/edit"), {"price": "0.004"}).follow()

    assert "$0.004" in text(page, "tbody") and "from now on for the 8 chips held" in text(page)


def test_a_confirmation_names_what_depends_on_it(api, lab, admin):
    Hooked(api)
    assert "No admin has another token" in text(admin.get("/tokens").click("Revoke"))
    api.post("/tokens", {"name": "spare", "ttl": "1h"})
    assert "No admin" not in text(admin.get("/tokens").click("Revoke", index=0))
    lab.outage("2h")
    assert text(admin.get("/tokens"), "tbody .pill") == "Expired"

    question = admin.get("/users/hook-train/remove")
    assert "can start no TPU: train" in text(question)
    send(question, status=303)

    assert text(admin.get("/webhooks"), "tbody .pill") == "Cannot start TPUs"


def test_an_admin_is_warned_before_the_last_admin_with_a_token_is_removed_or_demoted(api, admin):
    def warned(name):
        return {"No other admin" in text(admin.get(f"/users/{name}/{page}")) for page in ("remove", "edit")}

    api.post("/users", {"name": "ada", "role": "admin"})
    api.post("/tokens", {"name": "spare"})
    assert (warned("admin"), warned("ada")) == ({True}, {False})
    api.post("/tokens", {"name": "laptop", "user": "ada"})
    assert warned("admin") == {False}


def test_a_confirmation_does_not_pass_to_the_next_tpu_of_that_name(lab, admin):
    lab.ask()
    question = admin.get("/tpus/bert/delete")
    lab.delete()
    lab.until("deleted")
    lab.ask()

    assert "has changed since you were asked" in text(send(question, status=409))
    assert lab.tpu().state == "pending"


def test_a_mistyped_type_gets_no_column_in_the_capacity_map(lab, admin):
    lab.ready()
    lab.ask(name="typo", accelerator_type="v6-8")
    lab.until("failed", "typo")

    assert text(admin.get("/capacity"), "thead th") == "Zone v6e-8"
    assert text(admin.get("/tpus/typo"), "svg .label") == f"{ZONE} · Refused"


@pytest.mark.parametrize("world", [{"region_quota": 0}, {"zone": ZONE, "access": "forbidden"}])
def test_a_zone_that_has_the_type_and_refuses_is_not_said_to_lack_it(lab, admin, world):
    lab.cloud.configure(**world)
    lab.ask()
    lab.until("failed")

    assert text(admin.get("/tpus/bert"), "svg .label") == f"{ZONE} · Refused"


def test_one_chip_is_not_plural(api, lab, admin):
    api.post("/offers", {"max_chips": 1})
    api.patch("/users/admin", {"max_chips": 1})
    lab.ready(accelerator_type="v6e-1")

    paths = ("/", "/tpus/bert", "/tpus/new?accelerator_type=v6e-1", "/offers", "/users")
    said = " ".join(text(admin.get(path)) for path in paths)

    assert "1 chip" in said and "1 chips" not in said


def test_the_fleet_is_searched_sorted_and_counted(lab, admin, monkeypatch):
    monkeypatch.setattr("web.pages.forms.PAGE_SIZE", 2)
    for name, ttl in [("b-run", "3h"), ("other", "1h"), ("c-run", "2h"), ("a-run", "4h")]:
        lab.ready(name=name, ttl=ttl)

    page = send(admin.get("/"), {"name": " RUN", "sort": "expiry"})

    assert (text(page, ".flush h2"), text(page, "tbody th > a")) == ("3 TPUs", "c-run b-run")
    assert text(page.click("Next page"), "tbody th > a") == "a-run"
    assert "No TPU matches" in text(admin.get("/?name=%25"))


def test_a_post_that_took_effect_shows_no_error_if_the_database_then_goes_away(admin, monkeypatch):
    def away():
        raise OperationalError("BEGIN", {}, Exception("refused"))

    monkeypatch.setattr("web.pages.once.current_context", away)
    assert "ada" in send(admin.get("/users/new"), {"name": "ada"}).follow()


def test_errors_go_by_the_labels_in_plain_words_and_all_at_once(admin):
    typed = {"name": "", "zones": f"{ZONE}, x", "race": "many", "labels": "team", "reservation": "ours"}

    page = post(admin, "/tpus/new", 422, **REQUEST | typed)

    assert [line.get_text() for line in page.html.select("[role=alert] > div > div")] == [
        "Name: is required",
        "Zones: 'x' is not valid: write a zone (us-east5-b), a region (europe-west4) or a pattern (europe-*)",
        "Reservation: needs “Provisioning” 'reserved'",
        "How many to try at once: must be a whole number",
        "Labels: write each as key=value",
    ]
    hook = send(admin.get("/webhooks/new"), {"name": "a", "template": '{"zone": 1}'}, status=422)
    assert "zone: is not a field that tpuyard knows" in error_at(hook, "template")


def test_a_form_from_another_site_is_not_drawn_for_the_user_to_send(admin):
    fields = dict(form_of(admin.get("/users/new")).submit_fields()) | {"csrf_token": "", "name": "planted"}

    page = admin.post("/users/new", fields, {"Sec-Fetch-Site": "cross-site"}, status=400)

    assert "planted" not in page.text


def test_the_reference_shows_examples(member):
    assert '"us-east5-b" or "europe-*"' in text(member.get("/reference"))
