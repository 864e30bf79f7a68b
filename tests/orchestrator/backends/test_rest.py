import socket

import pytest

from emulator.cloud import Cloud
from emulator.server import serve
from orchestrator.backends.rest import Rest
from orchestrator.backends.tpu_api.flex_start import API
from orchestrator.model.errors import Invalid
from orchestrator.model.failure import Cause, CloudError
from orchestrator.settings import Settings
from tests.support.lab import Lab

NODES = "/v2/projects/demo/locations/us-east5-b/nodes"


def rest_at(address, **options):
    settings = Settings(
        project="demo", emulator_host="unused", emulator_rest_host=address, call_timeout="0.3s"
    )
    return Rest(settings, **options)


def failure_of(rest, path=NODES):
    with pytest.raises(CloudError) as raised:
        rest.call(API, "Get", "GET", path)
    return raised.value.failure.cause, raised.value.failure.unknown_outcome


def test_calls_reach_the_emulator_and_are_counted():
    cloud, counted = Cloud(), []
    with serve(cloud) as server:
        rest = rest_at(server.rest_address, count=lambda method, status: counted.append(status))
        assert rest.call(API, "List", "GET", NODES) == {}
        assert failure_of(rest, f"{NODES}/none") == (Cause.NOT_FOUND, False)
        cloud.inject(action="hang")
        assert failure_of(rest) == (Cause.UNAVAILABLE, True)
    assert counted == ["OK", "NOT_FOUND", "DEADLINE_EXCEEDED"]


def test_with_only_the_grpc_side_of_an_emulator_nothing_is_sent(monkeypatch, database_url):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: pytest.fail(f"It looked up {address}"))
    monkeypatch.setattr("google.auth.default", lambda **_: pytest.fail("It looked for credentials"))
    assert failure_of(rest_at(None)) == (Cause.REFUSED, False)
    lab = Lab(database_url, emulator_rest_host=None)
    with pytest.raises(Invalid, match="TPU_EMULATOR_REST_HOST"):
        lab.ask(provisioning_model="flex_start")
    lab.close()
