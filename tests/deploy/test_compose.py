"""The compose file, with its commands and environment run as plain processes."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.processes import Api, Controls, Process, Redis, environment, free_port, run, wait_for
from tests.support.programs import need

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "TPUYARD_ADMIN_TOKEN": "the-admin-token"}


@pytest.fixture
def compose(tmp_path):
    """`docker compose config`, away from any .env file of the developer's."""
    program = need(
        "docker-compose", "install Docker Compose 2.24 or newer", "/usr/libexec/docker/cli-plugins"
    )
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def config(*overrides, **variables):
        files = [f"--file={file}" for file in (tmp_path / "docker-compose.yml", *overrides)]
        command = [program, *files, "config", "--format=json"]
        env = environment({"POSTGRES_PASSWORD": ""} | variables)
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        if result.returncode:
            raise ValueError(result.stderr)
        return json.loads(result.stdout)["services"]

    return config


@pytest.mark.parametrize("secret", SECRETS)
def test_there_is_no_default_secret(compose, secret):
    with pytest.raises(ValueError, match=secret):
        compose(**SECRETS | {secret: ""})


def test_only_the_web_port_is_published_and_only_on_loopback(compose):
    services = compose(**SECRETS)
    ports = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]


def test_the_google_file_leaves_no_trace_of_the_emulator(compose):
    services = compose(ROOT / "deploy" / "compose.google.yml", **SECRETS, TPUYARD_PROJECT="lab")
    assert "emulator" not in services
    assert not any(each.get("environment", {}).get("TPU_EMULATOR_HOST") for each in services.values())


def test_the_parts_work_together_and_outlast_redis(compose, postgres, tmp_path):
    (tmp_path / ".env").write_text("TPUYARD_POLL_INTERVAL=0.2s\n")
    services = compose(**SECRETS)
    web_port, grpc_port, rest_port = (str(free_port()) for _ in range(3))
    with ExitStack() as stack:
        redis = stack.enter_context(Redis())
        in_place_of = {
            "postgres:5432/tpuyard": f"127.0.0.1:{postgres.port}/{postgres.create_database()}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "emulator:8470": f"127.0.0.1:{grpc_port}",
            "0.0.0.0": "127.0.0.1",
            "/data/emulator.db": str(tmp_path / "emulator.db"),
        }
        ports = {"8000": web_port, "8470": grpc_port, "8471": rest_port}

        def here(text):
            for name, address in in_place_of.items():
                text = text.replace(name, address)
            return ports.get(text, text)

        def launch(how, name):
            program, *arguments = map(here, services[name]["command"])
            assert program == "tpuyard"
            return how(*arguments, **{k: here(v) for k, v in services[name].get("environment", {}).items()})

        assert launch(run, "migrate").returncode == 0
        parts = [launch(Process, name).start() for name in ("web", "worker", "scheduler", "emulator")]
        for part in parts:
            stack.push(part)
        for part in parts:
            part.wait_until_started()
        api = Api(f"http://127.0.0.1:{web_port}", SECRETS["TPUYARD_ADMIN_TOKEN"])
        cloud = Controls(f"http://127.0.0.1:{rest_port}")
        cloud.configure(build_seconds=0.2, delete_seconds=0.2)
        wait_for(api.is_ready)
        api.ask(name="before")
        api.until("ready", "before")

        redis.kill()
        api.ask(name="during")
        assert api.delete("/tpus/before").status_code == 202
        wait_for(lambda: not api.is_ready())
        assert api.tpu("during")["state"] == "pending"

        redis.start()
        node = api.until("ready", "during")["nodes"][0]["name"]
        api.until("deleted", "before")
        assert [each["name"] for each in cloud.nodes()] == [node]
        wait_for(lambda: 'api_calls_total{method="CreateNode",status="OK"} 2.0' in api.metrics())
        assert [part.stop() for part in parts] == [0, 0, 0, 0]
