"""The backstop with real processes."""

import time
from datetime import UTC, datetime

import pytest

from emulator.cloud import Cloud
from emulator.server import serve
from emulator.world import World
from tests.support.processes import QUICK_WORLD, Up
from tpuyard import Yard

pytestmark = pytest.mark.system

SETTINGS = {
    "backstop_queue": "projects/demo/locations/us-east5/queues/tpuyard",
    "backstop_account": "reaper@demo.iam.gserviceaccount.com",
}


def test_after_kill_9_google_ends_a_tpu_unless_a_restore_has_removed_its_task(tmp_path, tpuyard, monkeypatch):
    skipped = [0]
    cloud = Cloud(World.load(QUICK_WORLD), now=lambda: time.time() + skipped[0])
    with serve(cloud) as emulator:
        hosts = {"TPU_EMULATOR_HOST": emulator.address, "TPU_EMULATOR_REST_HOST": emulator.rest_address}
        with Up(tmp_path / "old", world=None, **SETTINGS, **hosts) as up, Yard(up.url, up.token) as yard:
            for name, ttl in {"short": "1h", "long": "2d"}.items():
                yard.create(name, "v6e-8", zones=["us-east5-b"], ttl=ttl)
                tpu = yard.wait(name, lambda tpu: tpu.expires_at and tpu.ends_by, timeout=30)
                assert tpu.ends_by > datetime.now(UTC)
            up.kill()
        skipped[0] += 20 * 3600
        assert [node.id.split("-")[0] for node in cloud.nodes()] == ["long"]

        for name, value in (hosts | {f"TPUYARD_{name.upper()}": SETTINGS[name] for name in SETTINGS}).items():
            monkeypatch.setenv(name, value)
        tpuyard("backup", tmp_path / "backup.db", "--data-dir", tmp_path / "old")
        tpuyard("restore", tmp_path / "backup.db", "--data-dir", tmp_path / "new")
        skipped[0] += 5 * 24 * 3600
        assert (len(cloud.nodes()), cloud.tasks()) == (1, [])
