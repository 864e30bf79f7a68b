import pytest

from tests.support.hooks import HOOK, whole
from tests.support.web import refused

RULE = {"name": "nightly", "cron": "0 22 * * *", "action": "stop", "match": {"labels": {"env": "dev"}}}
SECRETS = {"startup_script": "echo s3cret", "metadata": {"key": "s3cret"}}


def full_setup():
    hook = whole(HOOK | {"name": "ci"})
    return {
        "defaults": {"max_chips": 32, "budget": 500, "zones": ["US-East5-B"], **SECRETS},
        "users": [{"name": "Ada", "role": "viewer", "max_chips": 8, "budget": 99.5}],
        "offers": [{"accelerator_type": "v5e-*", "price": 0.5, "name": "TRC", "until": "2031-03-31"}],
        "hooks": [hook | {"secret": None, "enabled": False, "template": hook["template"] | SECRETS}],
        "cleanup_rules": [RULE | {"timezone": "europe/berlin"}],
    }


def apply(api, setup):
    reply = api.post("/apply", setup)
    assert reply.status_code == 200, reply.text
    return reply.json


def test_neither_an_export_nor_a_repeat_changes_anything_or_shows_a_secret(api):
    first = api.post("/apply", full_setup())
    audit, export = api.items("/audit"), api.get("/export")
    assert len(first.json["changes"]) == 5
    assert "s3cret" not in export.text + first.text and "whsec_" not in export.text

    assert apply(api, full_setup())["changes"] == []
    assert apply(api, export.json) == {"dry_run": False, "changes": [], "left": []}
    assert api.items("/audit") == audit


def test_a_hidden_value_stays_when_the_rest_of_its_entry_changes(api):
    apply(api, full_setup())
    setup = api.get("/export").json
    setup["defaults"]["max_chips"] = 8
    setup["hooks"][0]["template"]["ttl"] = "9h"
    assert len(apply(api, setup)["changes"]) == 2
    for stored in (api.get("/defaults").json, api.get("/hooks/ci").json["template"]):
        assert SECRETS.items() <= stored.items()


def test_a_field_that_is_no_longer_set_goes_back_to_its_default(api):
    apply(api, full_setup())
    bare = {"defaults": {}, "users": [{"name": "ada"}], "offers": [{"accelerator_type": "v5e-*"}]}
    apply(api, bare | {"hooks": [whole(HOOK | {"name": "ci"}) | {"secret": None}], "cleanup_rules": [RULE]})

    setup = api.get("/export").json
    assert (setup["defaults"], setup["users"][0]) == ({}, {"name": "ada", "role": "member"})
    assert [offer.keys() & {"price", "name", "until"} for offer in setup["offers"]] == [set()]
    assert (setup["hooks"][0]["enabled"], setup["cleanup_rules"][0]["timezone"]) == (True, "UTC")


def test_what_is_not_named_is_listed_and_left(api):
    apply(api, full_setup())
    before = api.get("/export").json
    assert apply(api, {"users": [{"name": "admin", "role": "admin"}]})["left"] == [
        "defaults",
        "user ada",
        "user hook-ci",
        "offer demo * v5litepod-* *",
        "hook ci",
        "cleanup rule nightly",
    ]
    assert api.get("/export").json == before


@pytest.mark.parametrize(
    ("mistake", "path", "words"),
    [
        ({"users": [{"name": "ada", "role": "admin"}, {"name": "admin"}]}, "users.1.role", "must stay admin"),
        ({"offers": [{"project": "demo"}, {}]}, "offers.1", "given twice"),
        ({"defaults": {"command": "(hidden)"}}, "defaults.command", "no value is stored"),
        ({"hooks": [{"name": "ci", "secret": "s3cret"}]}, "hooks.0.secret", "does not belong"),
        ({"cleanup_rules": [RULE | {"cron": "0 0 31 2 *"}]}, "cleanup_rules.0.cron", ""),
    ],
)
def test_one_mistake_changes_nothing(api, mistake, path, words):
    before = api.get("/export").json
    for address in ("/apply?dry_run=true", "/apply"):
        reply = api.post(address, full_setup() | mistake)
        refused(reply, 422)
        assert words in reply.json["errors"][path]
    assert api.get("/export").json == before
