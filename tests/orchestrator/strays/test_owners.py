import pytest

from tests.support.outsider import make_node, read_node, swept
from tests.support.pages import send, text, visitor


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s", sweep_interval="1d")


def test_many_are_adopted_with_the_owner_from_a_label_and_the_rest_are_explained(lab, api):
    for name in ("ada", "ada@a.org", "g.hopper@a.org", "lin@a.org", "lin@b.org"):
        api.user(name)
    values = {
        "one": "ada",
        "two": "g_hopper",
        "three": "lin-b-org",
        "four": "lin",
        "five": "who",
        "six": None,
    }
    names = [make_node(lab, id, labels={"by": value} if value else {}) for id, value in values.items()]
    lab.outage("5m")
    terms = {"ttl": "1d", "owner_label": "by"}

    answer = api.post("/strays/adopt-many", terms | {"names": names}).json
    assert [tpu["owner"] for tpu in answer["items"]] == ["ada", "g.hopper@a.org", "lin@b.org"]
    for name, words in zip(
        names[3:], ["lin@a.org or lin@b.org", "names no user", "no label by"], strict=True
    ):
        assert words in answer["refused"][name]

    swept(lab)
    page = send(
        visitor(api).get("/strays").click("Adopt these"), {"owner_label": "by", "owner": "ada"}
    ).follow()
    assert "Adopted 2 of 3 strays" in text(page) and lab.tpu("six").owner == "ada"


def test_an_adopted_tpu_takes_settings_and_gets_the_agent_beside_its_own_script(lab, api):
    name = make_node(lab, "old", metadata={"startup-script": "echo mine", "a": "b"})
    lab.outage("5m")
    api.post("/strays/adopt", {"name": name, "ttl": "1d"})
    settings = {"idle_timeout": "1h", "on_idle": "stop", "on_preemption": "recreate"}
    assert settings.items() <= api.patch("/tpus/old", settings).json["tpu"]["request"].items()

    lab.run_until(lambda: lab.jobs("old")[-1].state == "succeeded")
    metadata = read_node(lab, name).metadata
    assert "echo mine" in metadata["startup-script"] and "agent=" in metadata["startup-script"]
    assert (metadata["a"], metadata["enable-guest-attributes"]) == ("b", "TRUE")
    assert api.patch("/tpus/old", {"idle_timeout": None}).json["tpu"]["request"]["idle_timeout"] is None
