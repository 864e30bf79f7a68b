"""The pages beside the fleet, each checked against what the API then says."""

from tests.support.hooks import Hooked
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.pages import error_at, post, send, text
from tests.support.web import Api


def test_a_rule_is_saved_only_as_it_was_previewed(api, lab, admin):
    lab.ready(labels={"env": "dev"})
    lab.ready(name="other")
    typed = {"name": "evenings", "action": "delete", "match.labels": "env=dev"}

    preview = send(admin.get("/cleanup-rules/new"), typed, status=409)
    assert "It would delete 1 TPU. bert" in text(preview)
    wider = send(preview, {"match.labels": "", "match.owner": "admin"}, status=409)
    assert "It is not saved yet" in text(wider)
    assert "It would delete 2 TPUs" in text(wider) and api.items("/cleanup-rules") == []
    listed = send(wider).follow()

    assert api.items("/cleanup-rules")[0]["match"] == {"labels": None, "owner": "admin", "older_than": None}
    send(send(listed.click("Edit"), {"match.labels": "env=dev"}), status=303)
    question = listed.click("Run now")
    assert "It would delete bert (admin)." in text(question)
    send(question)
    assert (lab.tpu().state, lab.tpu("other").state) == ("deleting", "ready")
    assert "No cleanup rules" in text(send(listed.click("Remove")).follow())


def test_a_rule_shows_its_next_times_and_what_it_skipped_or_failed_to_stop(lab, admin):
    lab.ready()
    lab.ready(name="kept", protected=True)
    lab.cloud.inject("fail", "StopNode", code="PERMISSION_DENIED")
    typed = {"name": "evenings", "match.owner": "admin", "cron": "0 22 * * * *"}

    listed = send(send(admin.get("/cleanup-rules/new"), typed)).follow()
    assert "Mon 7 Jan 09:22 UTC, Mon 7 Jan 10:22 UTC, Mon 7 Jan 11:22 UTC" in text(listed)
    question = listed.click("Run now")
    assert "It would stop bert (admin). It would skip kept." in text(question)
    assert "Under way" in text(send(question).follow())
    lab.run("1m")

    shown = text(admin.get("/cleanup-rules"))
    assert "Touched 0, skipped 1, failed 1 bert: " in shown and "kept: It is protected." in shown


def test_a_bad_rule_is_explained(admin):
    page = send(admin.get("/cleanup-rules/new"), {"name": "evenings"}, status=422)
    assert "at least one" in text(page, "[role=alert]")

    assert error_at(send(page, {"match.owner": "ci", "cron": "at ten"}, status=422), "cron")


def test_a_hook_shows_its_secret_once_and_then_its_deliveries(api, admin):
    def deliver(secret):
        headers = {"Authorization": f"Bearer {secret}"}
        return api.client.post("/hooks/train", json={"run": 7, "go": True}, headers=headers).status_code

    made = send(admin.get("/webhooks/new"), {"name": "train", "key": "run\r\n", "provision_when": "go"})
    secret = text(made, "#secret pre")
    assert deliver(secret) == 200

    page, before = made.click("Done"), api.get("/hooks/train").json
    assert "acts as hook-train" in text(page)
    assert "Asked for a TPU 7 Pending" in text(page, "#deliveries") and secret not in page.text
    send(page.click("Edit"), {"enabled": None}, status=303)
    assert api.get("/hooks/train").json == before | {"enabled": False}
    newer = text(send(page.click("Replace the secret"), {"overlap": "0s"}), "#secret pre")
    assert (deliver(secret), deliver(newer)) == (401, 200)
    assert "No hooks" in text(send(page.click("Remove")).follow())


def test_a_payload_is_tried_against_a_hook_without_effect(api, admin):
    hook = Hooked(api, fields={"ttl": "header('x-ttl')"})
    page = admin.get("/webhooks/train/deliveries").click("Try a payload")
    started = '\ufeff{"run": "<xss>",\r\n "status": "started"}\r\n'

    tried = send(page, {"payload": started, "headers": "X-TTL=90m"}, status=200)

    assert text(tried, "#answer dd").startswith("Asked for a TPU The run has started. <xss> train-xss-")
    assert text(tried, "#answer dd").endswith(f"v6e-8 in {ZONE} 90m")
    assert "is not JSON" in text(send(page, {"payload": "{"}), "#answer")
    assert "No condition holds" in text(send(page, {"payload": ""}), "#answer")
    assert "key=value" in error_at(send(page, {"headers": "X-TTL"}, status=422), "headers")
    assert (api.items("/tpus", all=True), hook.deliveries()) == ([], [])


def test_a_users_forms_reach_that_user_whatever_is_in_the_name(api, admin):
    for name in ("ci", "c%69", "ada#ext#@lab.example"):
        api.user(name)

    for name in ("c%2569", "ada%23ext%23@lab.example"):
        send(admin.get(f"/users/{name}/edit"), {"role": "viewer"}, status=303)
        send(admin.get(f"/users/{name}/remove"), status=303)

    assert [(user["name"], user["role"]) for user in api.items("/users")][1:] == [("ci", "member")]


def test_a_user_is_added_limited_given_a_token_and_removed(api, lab, admin):
    listed = send(admin.get("/users/new"), {"name": " CI ", "max_chips": "8"}).follow()
    assert "already" in error_at(send(admin.get("/users/new"), {"name": "ci"}, status=409), "name")
    send(listed.click(href="ci/edit"), {"max_chips": "", "max_ttl": "2d"}, status=303)
    token = text(send(listed.click(href="user=ci"), {"name": "runner"}), "#secret pre")

    ci = Api(lab, api.app, token)
    assert {"name": "ci", "max_chips": 64, "max_ttl": "2d"}.items() <= ci.get("/me").json.items()
    assert token not in admin.get("/tokens").text
    send(listed.click(href="ci/remove"))
    assert ci.get("/me").status_code == 401
    assert "Removed ci." in text(send(admin.get("/audit"), {"type": "user"}), "tbody tr:first-child")


def test_revoking_the_token_of_a_browser_signs_it_out(member):
    page = send(member.get("/tokens").click("Revoke")).maybe_follow()

    assert text(page, "h1") == "Sign in"


def test_offers_and_defaults(api, admin):
    listed = send(admin.get("/offers/new"), {"zone": "us-*", "price": "0", "max_chips": "64"}).follow()
    assert text(listed, "tbody") == "Any type us-* Any demo 0 of 64 $0.00 Edit Remove"
    send(listed.click("Edit"), {"price": "", "zone": ""}, status=303)
    assert {"zone": "*", "price": None, "max_chips": 64}.items() <= api.items("/offers")[0].items()
    assert "Members cannot ask for anything" in text(send(listed.click("Remove")).follow())
    assert api.member.ask().status_code == 403

    wrong = send(admin.get("/defaults"), {"ttl": "4", "max_chips": "32"}, status=422)
    assert "unit" in error_at(wrong, "ttl")
    api.put("/defaults", {"internal_ips": True})
    send(wrong, {"ttl": "2h", "max_ttl": ""}, status=303)
    assert api.get("/defaults").json == {
        "ttl": "2h",
        "internal_ips": True,
        "max_chips": 32,
        "max_ttl": None,
        "budget": None,
    }
    send(admin.get("/defaults"), {"ttl": "", "internal_ips": None}, status=303)
    assert api.get("/defaults").json == {"max_chips": 32, "max_ttl": None, "budget": None}


def test_a_stray_is_swept_up_and_adopted(api, lab, admin):
    node = lab.ready().nodes[0].name
    send(admin.get("/tpus/bert").click("Release"))
    post(admin, "/strays/sweep", 303)
    lab.run_until(lambda: api.items("/strays"))

    send(admin.get("/strays").click("Adopt"), {"ttl": "3h"}, status=303)

    (tpu,) = api.items("/tpus")
    assert (tpu["nodes"][0]["name"], tpu["request"]["ttl"]) == (node, "3h")


def test_capacity_is_a_map_of_zones_by_type(lab, admin):
    lab.cloud.stock_out(ZONE)
    lab.ready(zones=[ZONE, OTHER_ZONE])
    lab.ready(name="small", accelerator_type="v6e-4", zones=[OTHER_ZONE])

    page = admin.get("/capacity")

    assert text(page, "thead th") == "Zone v6e-4 v6e-8"
    assert text(page, "tbody th") == f"{OTHER_ZONE} {ZONE}"
    assert [cell["class"] for cell in page.html.select("td > div")] == [
        ["good"],
        ["good"],
        ["blank"],
        ["warn"],
    ]


def test_spend_is_charted_split_and_exported(api, lab, admin):
    lab.ready(labels={"team": "vision"}, ttl="never")
    lab.outage("1d")

    page = send(admin.get("/spend"), {"by": "label", "label": "team"})

    first, second = (float(bar["height"]) for bar in page.html.select("rect:has(title)"))
    assert round(first / second, 1) == round(15 / 9, 1)  # it was ready at nine
    assert text(page, ".stacks tbody") == "vision 192.0 $518.40"
    assert text(page, "#days tbody th") == "2030-01-08 2030-01-07"
    assert page.click("CSV by label").text == api.get("/spend.csv", by="label", label="team").text
    assert error_at(admin.get("/spend?since=2031-01-01", status=422), "since")


def test_the_reference_has_every_call_and_every_model_that_it_links_to(api, member):
    page = member.get("/reference")

    paths = api.client.get("/openapi.json").json["paths"]
    listed = {" ".join(each.get_text().split()[:2]) for each in page.html.select("summary")}
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} <= listed
    assert "key=value" in text(page, "dd code")
    links = {link["href"][1:] for link in page.html.select("main a[href^='#']")}
    assert "TpuRequest" in links and links <= {each["id"] for each in page.html.select("[id]")}


def test_the_default_limits_are_shown_only_for_those_whom_they_bind(api, admin):
    api.user("ada")
    rows = {row.th.get_text(): row.get_text() for row in admin.get("/users").html.select("tbody tr")}
    assert (rows["ada"].count("Default"), rows["admin"].count("Default")) == (3, 0)
