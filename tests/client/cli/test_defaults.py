def test_set_keeps_what_its_file_does_not_name(api, cli):
    before = api.put("/defaults", {"internal_ips": True, "network": "lab", "idle_timeout": "1h"}).json
    del before["idle_timeout"]
    assert cli("defaults set - --json", input="ttl: 8h\nidle_timeout: null\n") == before | {"ttl": "8h"}
