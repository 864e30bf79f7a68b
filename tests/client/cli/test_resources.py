import json

import pytest

HOOK = "name: train\nkey: id\nprovision_when: go\n"
HOOK += "template: {accelerator_type: v6e-8, zones: [us-east5-b], ttl: 6h}"


@pytest.mark.parametrize(
    "kind, flags, key, change",
    [
        ("users", "ci", "name", {"max_chips": 8}),
        ("tokens", "ci --ttl 1h", "id", {"name": "nightly"}),
        ("offers", "--price 1.5", "id", {"zone": "us-*"}),
        (
            "cleanup-rules",
            "night --cron '0 22 * * *' --action stop --label a=b",
            "name",
            {"action": "delete"},
        ),
        ("hooks", "-f -", "name", {"enabled": False}),
    ],
)
def test_what_is_shown_can_be_edited_and_given_back(cli, kind, flags, key, change):
    which = cli(f"{kind} create {flags} --json", input=HOOK)[key]
    shown = cli(f"{kind} show {which} --json")
    for edited in (shown, shown | change):
        cli(f"{kind} update {which} -f -", input=json.dumps(edited))
        assert cli(f"{kind} show {which} --json") == edited


def test_the_defaults_that_are_shown_can_be_given_back(cli):
    cli("defaults set -", input="ttl: 8h\nlabels: {a: b}\nmax_chips: 8")
    shown = cli("defaults show --json")
    assert cli("defaults set - --json", input=json.dumps(shown)) == shown


@pytest.mark.parametrize("edit", [{"name": "other"}, {"max_chip": 8}])
def test_an_edit_that_cannot_be_made_is_refused(cli, edit):
    shown = cli("users create ci --json")
    assert f"{next(iter(edit))}:" in cli("users update ci -f -", 1, input=json.dumps(shown | edit)).stderr


def test_v5e_is_v5litepod_wherever_it_is_typed(api, cli):
    assert cli("offers create --accelerator-type 'v5e-*' --json")["accelerator_type"] == "v5litepod-*"
    line = "create bert --accelerator-type V5e-8 --zone us-west4-a --ttl 1h --json"
    assert cli(line, env={"TPUYARD_TOKEN": api.member.token})["state"] == "ready"
    assert cli("capacity --accelerator-type v5e-8 --json")[0]["accelerator_type"] == "v5litepod-8"
    assert cli("accelerator-types v5e-8 --zone us-west4-a --json")["id"] == "v5litepod-8"


def test_a_header_keeps_its_commas(cli):
    cli("hooks create -f -", input=HOOK)
    cli("hooks try train - --header 'Signature=t=1,v1=a,v1=b'", input="{id: 1, go: true}")
