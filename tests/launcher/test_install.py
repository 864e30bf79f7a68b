"""The package as users get it, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import Process, Up, run, wait_for

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_does_the_main_job(tmp_path, source):
    def pip(*arguments):
        subprocess.run([tmp_path / "venv/bin/pip", "--quiet", *arguments], check=True, cwd=tmp_path)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    if source == "wheel":
        pip("wheel", "--no-deps", ROOT)
        pip("install", *tmp_path.glob("*.whl"))
    else:
        pip("install", f"git+{ROOT.as_uri()}")

    installed = {"program": tmp_path / "venv/bin/tpuyard", "PYTHONPATH": ""}
    with Up(tmp_path / "data", **installed) as up:
        wait_for(up.api.is_ready)
        assert "<form" in up.api.get(f"{up.url}/sign-in").text
        request = ("--accelerator-type", "v6e-8", "--zone", "us-east5-b", "--ttl", "1h", "--command", "true")
        created = run("create", "bert", *request, "--no-wait", data_dir=up.data_dir, **installed)
        assert created.returncode == 0, created.stderr
        up.api.until("ready")
        assert run("rm", "bert", "--yes", data_dir=up.data_dir, **installed).returncode == 0
        assert up.cloud.nodes() == []
        assert up.stop() == 0

    with Process("demo", "--port", 0, data_dir=tmp_path / "demo", **installed) as demo:
        demo.printed("(Hosts) ")
        ran = run("run", *request[:6], "--", "echo", "hello", data_dir=tmp_path / "demo", **installed)
        assert (ran.stdout, demo.stop()) == ("hello\n", 0), ran.stderr
