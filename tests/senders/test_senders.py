"""MLflow and Prefect drive a real `tpuyard up`. `make test-senders` makes their environments."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.hooks import RECIPES, SECRET, whole
from tests.support.processes import Up

pytestmark = pytest.mark.senders

HERE = Path(__file__).parent
ENVIRONMENT = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_WEBHOOK_ALLOWED_SCHEMES": "http",
    "MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("data")) as up:
        yield up


def drive(up, home, hook, start, end):
    def send(event, secret=SECRET):
        python = HERE.parents[1] / f".venv-{hook['name']}/bin/python"
        command = [
            python,
            HERE / f"send_with_{hook['name']}.py",
            f"{up.url}/hooks/{hook['name']}",
            secret,
            event,
        ]
        return json.loads(
            subprocess.check_output(command, env=ENVIRONMENT | {"HOME": home}, cwd=home, timeout=120)
        )

    up.api.post("/hooks", json=whole(hook)).raise_for_status()
    assert send(start, secret="wrong")["status"] == 401
    tpu = up.api.until("ready", send(start)["tpu"]["id"])
    assert send(start)["outcome"] == "duplicate"
    assert [node["name"] for node in up.cloud.nodes()] == [tpu["nodes"][0]["name"]]

    assert send(end)["outcome"] == "torn_down"
    up.api.until("deleted", tpu["id"])
    assert up.cloud.nodes() == []


def test_mlflow(up, tmp_path):
    hook, _ = RECIPES["MLflow"]
    hook = hook | {"teardown_when": hook["teardown_when"].replace("evaluated", "example_key")}
    drive(up, tmp_path, hook, "model_version.created", "model_version_tag.set")


def test_prefect(up, tmp_path):
    hook, payloads = RECIPES["Prefect"]
    drive(up, tmp_path, hook, *map(json.dumps, payloads))
