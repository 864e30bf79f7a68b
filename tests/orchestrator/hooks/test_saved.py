from tests.support.hooks import GOOGLE, HOOK, SECRET, TEMPLATE, Hooked, whole

STARTED = {"run": 1, "status": "started"}

FAULTS = [
    ({"key": None}, "key"),
    ({"key": ["run", "a.["]}, "key"),
    ({"provision_when": "status = 'started'"}, "provision_when"),
    ({"provision_when": "status == started"}, "provision_when"),
    ({"teardown_when": 'a && status == "finished"'}, "teardown_when"),
    ({"filter": "startswith(ref, 'v')"}, "filter"),
    ({"filter": "a[?contains(b)]"}, "filter"),
    ({"filter": "(" * 900 + "a" + ")" * 900}, "filter"),
    ({"filter": " "}, "filter"),
    ({"sender": "github"}, "filter"),
    ({"sender": "gitlab"}, "filter"),
    ({"sender": "jenkins"}, "sender"),
    ({"sender": "google", "audience": "a"}, "service_account"),
    ({"sender": "google", "secret": "s", **GOOGLE}, "secret"),
    ({"audience": "a"}, "audience"),
    ({"sender": "standard", "secret": "not base64!"}, "secret"),
    ({"secret": " "}, "secret"),
    ({"user": "nobody"}, "user"),
    ({"fields": {"name": "run"}}, "fields.name"),
    ({"fields": {"ttl.hours": "run"}}, "fields.ttl.hours"),
    ({"fields": {"ttl": "a..b"}}, "fields.ttl"),
    ({"fields": {"labels": "a", "labels.b": "b"}}, "fields.labels.b"),
    ({"template": TEMPLATE | {"name": "fixed"}}, "template.name"),
    ({"template": TEMPLATE | {"ttl": "6"}}, "template.ttl"),
    ({"template": TEMPLATE | {"zone": "us-east5-b"}}, "template.zone"),
    ({"template": {"accelerator_type": "v6e-8", "ttl": "1h"}}, "template.zones"),
]


def test_a_hook_that_could_not_work_is_refused_with_the_field_at_fault(api):
    for fields, at_fault in FAULTS:
        reply = api.post("/hooks", whole(HOOK | fields))
        assert (reply.status_code, list(reply.json.get("errors", ""))) == (422, [at_fault]), fields
    assert api.items("/hooks") == []


def test_a_payload_may_supply_what_the_template_lacks(api):
    hook = Hooked(api, template={"ttl": "1h"}, fields={"accelerator_type": "tpu", "zones": "[zone]"})
    assert hook.start(tpu="v6e-4", zone="us-east5-b")["outcome"] == "provisioned"


def test_a_generated_secret_is_shown_once(api, lab):
    made = api.post("/hooks", HOOK | {"name": " Train ", "template": TEMPLATE}).json
    headers = {"Authorization": f"Bearer {made['secret']}"}

    assert api.client.post("/hooks/TRAIN/", json=STARTED, headers=headers).json["outcome"] == "provisioned"
    assert api.get("/hooks/train").json == api.items("/hooks")[0] == made | {"secret": None}
    assert api.post("/hooks", whole(HOOK)).status_code == 409


def test_a_change_is_checked_and_keeps_the_other_fields(hook, api):
    assert api.patch("/hooks/train", {"key": "a.["}).status_code == 422
    assert api.patch("/hooks/train", {"teardown_when": None, "key": ["run", "try"]}).status_code == 200

    assert hook.start(**{"try": 2})["key"] == "1/2"
    assert hook.finish()["outcome"] == "ignored"


def test_null_brings_back_the_senders_default(api):
    Hooked(api, sender="gitlab", filter="run")
    assert api.patch("/hooks/train", {"key": None}).json["key"] == "object_attributes.id"


def test_both_secrets_work_during_a_rotation(hook, api, lab):
    def accepted():
        return [hook.post(STARTED, secret=secret).status_code == 200 for secret in (SECRET, new)]

    new = api.post("/hooks/train/rotate").json["secret"]
    api.patch("/hooks/train", {"secret": new})
    lab.outage("23h")
    assert accepted() == [True, True]
    lab.outage("2h")
    assert accepted() == [False, True]


def test_a_leaked_secret_can_be_cut_off_at_once(hook, api):
    api.post("/hooks/train/rotate", {"secret": "fresh", "overlap": "0s"})
    assert [hook.post(STARTED, secret=secret).status_code for secret in (SECRET, "fresh")] == [401, 200]


def test_hooks_are_paged_by_name(api):
    for name in "cab":
        Hooked(api, name=name)
    first = api.get("/hooks", limit=2).json
    rest = api.items("/hooks", cursor=first["next"])
    assert [hook["name"] for hook in first["items"] + rest] == ["a", "b", "c"]


def test_only_admins_see_hooks_and_the_callback_secret(hook, api, lab):
    for path in ("/hooks", "/hooks/train", "/hooks/train/deliveries", "/callback-secret"):
        assert api.member.get(path).status_code == 403
    assert api.get("/callback-secret").json == {"secret": lab.context.installation.callback_secret}
