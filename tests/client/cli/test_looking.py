import re

from tests.support.lab import REQUEST, ZONE
from tests.support.servers import wait_for


def test_show_tells_a_nodes_health_and_maintenance(lab, yard, cli):
    node = yard.wait_until_ready(lab.ask()).nodes[0].name
    assert "health" not in cli("show bert").stdout
    lab.cloud.set_health(node, "UNHEALTHY_MAINTENANCE", "A chip is hot.", symptom="OUT_OF_MEMORY")
    lab.cloud.schedule_maintenance(node, seconds=3 * 3600)
    yard.wait("bert", lambda tpu: tpu.nodes[0].upcoming_maintenance, timeout=20)
    shown = cli("show bert").stdout
    assert "health: UNHEALTHY_MAINTENANCE: A chip is hot." in shown
    assert "symptom: OUT_OF_MEMORY on worker 0" in shown
    assert re.search(r"maintenance: SCHEDULED, PENDING from \S+ to \S+", shown)


def test_ls_has_the_reason_beside_the_state(lab, yard, cli, hosts):
    yard.wait_until_ready(lab.ask(name="fine"))
    assert "REASON" not in cli("ls").stdout
    hosts(3, b"")
    lab.ask(command="false")
    wait_for(lambda: yard.get("bert").reason == "command_failed")
    assert re.search(r"bert .* ready +command_failed ", cli("ls").stdout)
    assert yard.get("bert").message in cli("wait bert").stdout


def test_ls_agrees_with_the_full_list_across_pages(lab, yard, cli, monkeypatch):
    monkeypatch.setattr("tpuyard.cli.looking.LINES_A_PAGE", 2)
    lab.cloud.stock_out("us-east1-d")
    yard.wait_until_ready(lab.ask(name="gone"))
    cli("rm gone --yes")
    yard.wait_until_ready(lab.ask(name="pair", slices=2))
    lab.ask(name="either", zones=["us-east1-d"], alternatives=[{"accelerator_type": "v5e-8"}])

    _, either, pair, gone = (line.split() for line in cli("ls --all").stdout.splitlines())

    assert either[:3] == ["either", "v6e-8|v5litepod-8", "on_demand"]
    assert pair[-1] == f"${lab.tpu('pair').estimated_hourly_cost:.2f}" != "$0.00"
    assert gone[:2] + gone[-2:] == ["gone", "v6e-8", "-", "$0.00"]


def test_no_list_shows_an_alternative_that_the_owner_may_not_have(lab, api, cli):
    lab.cloud.stock_out(ZONE)
    api.post("/offers", {})
    too_large = {"alternatives": [{"accelerator_type": "v6e-16"}]}
    reply = api.user("ada", max_chips=8).post("/tpus", REQUEST | too_large)
    assert reply.status_code == 202, reply.text
    assert cli("ls").stdout.splitlines()[1].split()[1] == "v6e-8"
    assert cli("rm bert", status=1, input="n\n").stderr.splitlines()[1].split()[1] == "v6e-8"
