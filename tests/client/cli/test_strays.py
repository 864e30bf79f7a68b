from tests.support.outsider import make_node


def test_adopting_another_installations_node_asks_first(lab, cli):
    name = make_node(lab, "theirs", labels={"tpuyard-installation": "0123abcd"})
    declined = cli(f"strays adopt {name} --ttl 1h", input="n\n", status=1)
    assert "another installation" in declined.stderr
    assert cli("ls --json") == []
    assert cli(f"strays adopt {name} --ttl 1h --json", input="y\n")["name"] == "theirs"
