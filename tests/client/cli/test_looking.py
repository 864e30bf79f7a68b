import re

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
