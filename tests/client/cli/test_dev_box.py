import re
from pathlib import Path

MANUAL = (Path(__file__).parents[3] / "docs/dev-box.md").read_text().replace("\\\n", "")


def test_a_member_can_follow_the_manual(cli, api, monkeypatch):
    monkeypatch.setenv("TPUYARD_TOKEN", api.member.token)
    Path("mount.sh").write_text(re.search("(#!/bin/bash.*?)```", MANUAL, re.S)[1])
    create, *updates = re.findall("^tpuyard ((?:create|update) .*)", MANUAL, re.M)

    box = cli(create.replace("my-lab-123", "demo") + " --json")
    assert (box["state"], box["request"]["on_idle"], "stop" in box["actions"]) == ("ready", "stop", True)
    assert [cli(f"{line} --json")["request"]["stop_at"] for line in updates] == ["0 23 * * *", None]
