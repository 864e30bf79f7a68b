from tests.support.outsider import make_node
from tests.support.servers import wait_for


def test_a_project_is_adopted_changed_and_handed_on(cli, yard, lab):
    for name in ("ada", "grace"):
        cli(f"users create {name}")
        make_node(lab, f"of-{name}", labels={"by": name})
    make_node(lab, "unmarked")
    cli("strays sweep")
    wait_for(lambda: len(list(yard.strays())) == 3)

    assert (
        "unmarked: It has no label by" in cli("strays adopt --all --owner-label by --ttl 9d --yes", 1).stderr
    )
    cli("update of-ada --stop-at '0 20 * * *' --start-at '0 8 * * *' --timezone europe/berlin")
    request = cli("update of-ada --clear start-at --json")["request"]
    assert (request["stop_at"], request["start_at"], request["timezone"]) == (
        "0 20 * * *",
        None,
        "Europe/Berlin",
    )
    assert [tpu["name"] for tpu in cli("move --from ada --to grace --yes --json")] == ["of-ada"]
    assert {tpu.owner for tpu in yard.tpus()} == {"grace"}


def test_an_address_for_notices_is_set_narrowed_and_forgotten(cli, yard):
    yard.notify("https://chat.example/hook")
    assert cli("notify --events tpu.idle").stdout == "Notices (tpu.idle) go to https://chat.example/hook\n"
    assert cli("notify --off --events all --json") == {"notify_url": None, "notify_events": None}
