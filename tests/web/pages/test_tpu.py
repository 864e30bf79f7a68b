from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.pages import error_at, form_of, post, send, text, visitor


def test_a_waiting_tpu_says_why_and_when_it_tries_next(lab, admin):
    lab.cloud.stock_out()
    lab.ask()
    lab.run_until(lambda: lab.tpu().reason == "no_capacity" and lab.tpu().next_try_at)

    heading = text(admin.get("/tpus/bert"), ".heading")

    assert f"Waiting for capacity in {ZONE}" in heading and "Next try" in heading


def test_a_failover_is_drawn_zone_by_zone_in_the_order_of_time(lab, admin):
    lab.cloud.stock_out(ZONE)
    node = lab.ready(zones=[ZONE, OTHER_ZONE]).nodes[0]
    lab.run("10s")

    page = admin.get("/tpus/bert")

    assert text(page, "svg .label") == f"{ZONE} · No capacity {OTHER_ZONE} · Ready"
    refused, building, ready = (page.html.select_one(f"rect.{tone}") for tone in ("warn", "busy", "good"))
    assert 0 == float(refused["x"][:-1]) < float(building["x"][:-1]) < float(ready["x"][:-1])
    assert round(float(ready["x"][:-1]) + float(ready["width"][:-1])) == 100
    assert f"tpu-vm ssh {node.name.rpartition('/')[2]} --zone={OTHER_ZONE} --project=demo" in text(page)
    assert node.endpoints[0].ip_address in text(page)


def test_delete_asks_first(lab, admin):
    lab.ready()

    question = admin.get("/tpus/bert").click("Delete")
    assert (text(question, "h1"), lab.tpu().state) == ("Delete bert?", "ready")

    assert "Deleting bert" in text(send(question).follow())
    assert lab.until("deleted").reason == "requested"


def test_a_refused_extension_keeps_what_was_typed(api):
    browser = visitor(api.user("ci", max_ttl="5h"))
    api.user("ci").ask()

    unclear = send(browser.get("/tpus/bert"), {"by": "2"}, action="extend", status=422)
    assert "unit" in error_at(unclear, "by") and form_of(unclear)["by"].value == "2"
    too_long = send(unclear, {"by": "2h"}, status=403)
    assert "“Longest lifetime” of ci is 5h" in text(too_long)
    assert "Extended bert" in text(send(too_long, {"by": "1h"}).follow())


def test_only_the_actions_that_the_hardware_can_do_are_offered(lab, admin):
    lab.ready(name="queued", queued=True)
    lab.ready()
    assert "Stop" not in text(admin.get("/tpus/queued"), ".side") and "Reset" in text(
        admin.get("/tpus/queued")
    )

    send(admin.get("/tpus/bert").click("Stop"))
    lab.until("stopped")
    send(admin.get("/tpus/bert").click("Start"))

    assert lab.until("ready")


def test_editing_changes_only_what_was_edited(lab, admin):
    lab.ready(labels={"team": "vision"}, metadata={"note": "two\nlines"}, description="old", tags=["ssh"])

    send(admin.get("/tpus/bert/edit"), {"labels": "", "protected": "true"}, status=303)

    assert lab.events(type="tpu.changed")[0].message == "Changed labels, protected."
    assert (lab.tpu().request.labels, lab.tpu().request.protected) == ({}, True)


def test_another_member_sees_no_secrets_and_changes_nothing(lab, member):
    before = lab.ready(metadata={"key": "hush"}, command="echo hush")

    for path in ("/tpus/bert", "/tpus/new?again=bert"):
        assert "hush" not in member.get(path).text
    for action, fields in {
        "delete": {},
        "extend": {"by": "1h"},
        "actions/stop": {},
        "edit": {"tags": "a"},
    }.items():
        assert "belongs to admin" in text(post(member, f"/tpus/bert/{action}", 403, **fields))
        member.get(f"/tpus/bert/{action}", status=403)
    assert (lab.tpu().state, lab.tpu().expires_at) == ("ready", before.expires_at)


def test_a_double_click_extends_once_and_a_fresh_page_again(lab, admin):
    before = lab.ready().expires_at

    for path in ("/", "/", "/tpus/bert", "/tpus/bert/extend"):
        page = admin.get(path)
        for _ in range(2):
            send(page, action="extend", status=303)

    assert (lab.tpu().expires_at - before).total_seconds() == (1 + 1 + 2 + 2) * 3600


def test_the_gcloud_command_reaches_hosts_that_have_no_external_address(lab, admin):
    lab.ready(internal_ips=True)
    assert "--project=demo --internal-ip" in text(admin.get("/tpus/bert"))


def test_a_dev_box_says_when_it_stops_and_starts(lab, admin):
    lab.ask(stop_at="0 20 * * *", start_at="0 8 * * MON", idle_timeout="2h", on_idle="stop")

    said = text(admin.get("/tpus/bert"), "dl")

    assert "at0 20 * * * (UTC) Starts at0 8 * * MON (UTC) When idleStops after 2h" in said


def test_an_admin_is_told_whose_tpu_an_action_would_interrupt(api, lab, admin, member):
    api.member.ask()
    lab.until("ready")
    assert "It belongs to member." in text(admin.get("/tpus/bert/actions/stop"))
    assert "It belongs to" not in text(member.get("/tpus/bert/actions/stop"))
