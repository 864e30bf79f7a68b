from sqlalchemy import select
from sqlmodel import SQLModel

from orchestrator.billing import ledger
from tests.support.lab import REQUEST
from tests.support.pages import send, text, visitor
from tests.support.web import Api, at_once, every_page, refused


def test_users_are_added_read_changed_and_removed(api):
    added = api.post(
        "/users", {"name": " Ada@Lab.example ", "role": "Member", "max_chips": 8, "max_ttl": "2h"}
    )
    assert (added.status_code, added.json["name"]) == (201, "ada@lab.example")
    assert api.get("/users/ADA@lab.example").json == added.json
    refused(api.post("/users", {"name": "ada@lab.example"}), 409)
    assert [user["name"] for user in every_page(api, "/users", 1)] == ["ada@lab.example", "admin"]

    changed = api.patch("/users/ada@lab.example", {"max_chips": None})
    assert changed.json == added.json | {"max_chips": None}
    assert api.delete("/users/ada@lab.example").status_code == 204
    refused(api.get("/users/ada@lab.example"), 404)


def test_a_user_cannot_pass_for_the_service_or_a_hook(api):
    for name in ("tpuyard", "hook:train", "..", "a b", "a\u202eb"):
        assert "name" in refused(api.post("/users", {"name": name}), 422)


def test_a_new_role_counts_at_once(api):
    member = api.member
    api.patch("/users/member", {"role": "viewer"})
    refused(member.ask(), 403)


def test_the_last_admin_stays(api):
    assert "last admin" in refused(api.delete("/users/admin"), 409)
    refused(api.patch("/users/admin", {"role": "member"}), 409)
    assert api.patch("/users/admin", {"max_chips": 8}).json["role"] == "admin"
    assert api.user("root", "admin").delete("/users/admin").status_code == 204


def test_admins_who_step_down_at_once_leave_one(api):
    admins = [api, *(api.user(f"admin-{n}", "admin") for n in range(3))]
    names = [admin.get("/me").json["name"] for admin in admins]
    replies = at_once(api, 4, lambda _, n: admins[n].patch(f"/users/{names[n]}", {"role": "member"}))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 409]


def test_a_removed_users_tokens_stay_dead_and_their_tpus_expire(api, lab):
    old = api.member
    old.ask(ttl="20s")
    api.delete("/users/member")
    refused(old.get("/me"), 401)
    assert lab.until("deleted").reason == "expired"

    api.post("/users", {"name": "member"})
    refused(old.get("/me"), 401)
    assert api.items("/tokens", user="member") == []


def test_a_token_is_shown_once_and_stored_nowhere(api, lab):
    reply = api.post("/tokens", {"name": "ci", "user": api.viewer.get("/me").json["name"]})
    shown = dict(reply.json)
    secret = shown.pop("token")
    assert reply.status_code == 201
    assert Api(lab, api.app, secret).get("/me").json["role"] == "viewer"
    assert api.get(f"/tokens/{shown['id']}").json == shown == api.items("/tokens")[0]
    with lab.context.database.read() as connection:
        stored = [connection.execute(select(table)).all() for table in SQLModel.metadata.tables.values()]
    assert "'ci'" in str(stored)
    assert secret not in str(stored)


def test_a_token_ends_by_expiry_or_revocation(api, lab):
    brief, lasting = (api.member.post("/tokens", {"name": "ci", "ttl": ttl}).json for ttl in ("1h", "never"))

    def statuses():
        return [Api(lab, api.app, each["token"]).get("/me").status_code for each in (brief, lasting)]

    lab.outage("59m")
    assert statuses() == [200, 200]
    lab.outage("1m")
    assert statuses() == [401, 200]
    assert api.member.delete(f"/tokens/{lasting['id']}").status_code == 204
    assert statuses() == [401, 401]


def test_members_manage_only_their_own_tokens(api):
    theirs = api.post("/tokens", {"name": "ci"}).json["id"]
    refused(api.member.post("/tokens", {"name": "ci", "user": "admin"}), 403)
    for method in ("GET", "PATCH", "DELETE"):
        refused(api.member.call(method, f"/tokens/{theirs}", {"name": "mine"}), 404)
    assert api.member.items("/tokens", user="admin") == []
    [own] = api.member.items("/tokens")
    api.member.patch(f"/tokens/{own['id']}", {"name": "laptop"})
    assert [token["name"] for token in every_page(api, "/tokens", 1)] == ["laptop", "ci", "set at start"]
    assert "user" in refused(api.post("/tokens", {"name": "ci", "user": "nobody"}), 422)


def test_me_shows_the_limits_in_force(api):
    api.put("/defaults", {"max_chips": 4, "max_ttl": "8h"})
    ada = api.user("ada", max_chips=32)
    ada.ask(slices=2)
    assert ada.get("/me").json == {
        "name": "ada",
        "role": "member",
        "max_chips": 32,
        "max_ttl": "8h",
        "chips_held": 16,
        "budget": None,
        "spent": 0,
        "committed": 172.8,
        "left": None,
        "ssh_keys": [],
        "notify_url": None,
        "notify_events": None,
        "project": "demo",
        "emulated": True,
        "service_accounts": [],
    }


def test_the_audit_tells_who_did_what(api, lab):
    api.member.ask()
    lab.until("ready")
    api.put("/defaults", {"metadata": {"key": "s3cret"}})
    api.delete("/tpus/bert")

    def audit(**query):
        return [(e["actor"], e["type"], e["tpu_name"]) for e in every_page(api, "/audit", 2, **query)]

    assert audit() == [
        ("admin", "tpu.deleting", "bert"),
        ("admin", "defaults.changed", None),
        ("member", "tpu.requested", "bert"),
        ("admin", "token.issued", None),
        ("admin", "user.added", None),
        ("server:start", "token.issued", None),
        ("server:start", "user.added", None),
    ]
    assert audit(actor="member") == audit(type="tpu.requested") == [audit()[2]]
    assert audit(type="tpu") == audit(tpu="bert") == [audit()[0], audit()[2]]
    assert audit(type="%") == []
    assert "s3cret" not in api.get("/audit").text


def test_a_token_ends_no_later_than_the_one_that_made_it(api, lab):
    maker = api.post("/tokens", {"name": "brief", "ttl": "1h"}).json
    brief = Api(lab, api.app, maker["token"])
    api.user("ada")
    for fields in ({}, {"ttl": "2h"}, {"user": "ada"}):
        assert brief.post("/tokens", {"name": "ci"} | fields).json["expires_at"] == maker["expires_at"]
    assert brief.post("/tokens", {"name": "ci", "ttl": "1m"}).json["expires_at"] < maker["expires_at"]

    page = send(visitor(brief).get("/tokens/new"), {"name": "from a browser"})
    assert api.items("/tokens")[0]["expires_at"] == maker["expires_at"]
    assert "It works until" in text(page)


def test_a_browser_that_signed_in_with_a_lasting_token_makes_tokens_that_outlive_its_session(api, lab):
    send(visitor(api).get("/tokens/new"), {"name": "ci", "ttl": "never"})
    assert api.items("/tokens")[0]["expires_at"] is None


def test_a_newcomer_with_a_removed_users_name_inherits_nothing(api, lab):
    hook = {"name": "train", "sender": "token", "key": "id", "provision_when": "id", "user": "ada"}
    rule = {"name": "night", "cron": "0 22 * * *", "action": "delete", "match": {"owner": "ada"}}
    for generation in (1, 2):
        api.post("/users", {"name": "ada"})
        ada = Api(lab, api.app, api.post("/tokens", {"name": "ci", "user": "ada"}).json["token"])
        assert ada.get("/me").json["chips_held"] == 0
        assert ada.items("/tpus", owner="ada", all=True) == ada.items("/spend", owner="ada") == []
        assert ada.ask(key="once", name=f"bert-{generation}", metadata={"key": "s3cret"}).status_code == 202
        if generation == 1:
            template = {name: value for name, value in REQUEST.items() if name != "name"}
            secret = api.post("/hooks", hook | {"template": template}).json["secret"]
            api.post("/cleanup-rules", rule)
            ada.ask(name="spent")
            lab.until("ready", "spent")
            lab.run("10s")
            lab.until("deleted", lab.delete("spent").tpu.id)
            ledger.roll_up(lab.context)
            api.delete("/users/ada")

    old = ada.get("/tpus/bert-1").json
    assert (old["owner"], old["request"]["metadata"]) == ("ada:removed-1", {"key": "(hidden)"})
    refused(ada.delete("/tpus/bert-1"), 403)
    assert api.items("/spend", owner="ada:removed-1")
    assert [tpu["name"] for tpu in api.items("/cleanup-rules/night/preview")] == ["bert-1"]
    start = api.client.post("/hooks/train", json={"id": 1}, headers={"Authorization": f"Bearer {secret}"})
    assert "has been removed" in start.text

    api.delete("/users/ada")
    api.post("/users", {"name": "ada"})
    assert [tpu["owner"] for tpu in api.items("/tpus")] == ["ada:removed-2", "ada:removed-1"]
