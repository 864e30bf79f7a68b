import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from google.api_core import exceptions as google

from emulator.rpcs import ENDPOINTS
from emulator.server import serve
from tests.support.emulated import PARENT, ZONE, Emulated, client_on, node_spec, parent_in


@pytest.fixture
def server(api):
    with serve(api.cloud) as server:
        yield server


@pytest.fixture
def rest(server):
    with httpx.Client(base_url=server.rest_url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("which", ["port", "rest_port"])
def test_a_taken_port_is_an_os_error(api, server, which):
    with pytest.raises(OSError, match="in use"):
        serve(api.cloud, **{which: int(server.address.split(":")[1])})


def test_stopping_frees_both_ports(api):
    server = serve(api.cloud)
    server.stop()
    for address in (server.address, server.rest_url):
        socket.create_server(("127.0.0.1", int(address.rpartition(":")[2]))).close()


def test_calls_that_hang_in_one_zone_hold_up_no_other(api, server, rest):
    client = client_on(server.address)
    api.cloud.inject("hang", zone=ZONE, times=None)
    with ThreadPoolExecutor(100) as threads:
        hanging = [threads.submit(client.list_nodes, parent=PARENT, timeout=60) for _ in range(90)]
        hanging += [threads.submit(rest.get, f"/v2/{PARENT}/nodes", timeout=60) for _ in range(10)]
        try:
            while api.cloud.calls()["ListNodes"] < 100 and not any(call.done() for call in hanging):
                time.sleep(0.01)
            client.list_nodes(parent=parent_in("us-east5-a"), timeout=20)
            assert rest.get(f"/v2/{parent_in('us-east5-a')}/nodes").status_code == 200
            assert not any(call.done() for call in hanging)
        finally:
            server.stop()


def test_a_delayed_call_has_its_effect_only_if_the_caller_waits(api, server):
    client = client_on(server.address)
    api.cloud.inject("delay", seconds=0.01)
    client.create_node(parent=PARENT, node_id="patient", node=node_spec(), timeout=30)
    api.cloud.inject("delay", seconds=60)
    with pytest.raises(google.DeadlineExceeded):
        client.create_node(parent=PARENT, node_id="hasty", node=node_spec(), timeout=0.1)
    server.stop()
    assert list(api.states()) == ["patient"]


def test_errors_keep_their_reason_on_both_transports(api, server, rest):
    api.cloud.configure(access="forbidden")
    with pytest.raises(google.PermissionDenied) as refusal:
        client_on(server.address).list_nodes(parent=PARENT)
    error = rest.get(f"/v1/{PARENT}/nodes").json()["error"]
    assert (error["code"], error["status"], error["message"]) == (
        403,
        "PERMISSION_DENIED",
        refusal.value.message,
    )
    assert error["details"][0]["reason"] == refusal.value.reason == "LOCATION_POLICY_VIOLATED"


def test_every_rest_route_reaches_its_method(api, rest):
    for endpoint in ENDPOINTS:
        path = endpoint.rpc.path.replace("<zone>", ZONE).replace("<id>", "x")
        before = api.cloud.calls()
        reply = rest.request(endpoint.rpc.verb, f"/{endpoint.version}/projects/demo/locations{path}")
        assert api.cloud.calls() - before == {endpoint.rpc.method: 1}
        assert reply.status_code in (200, 400, 404)


def test_rest_takes_snake_case_and_answers_in_camel_case(rest):
    node = node_spec(labels={"my_key": "a"}, scheduling_config={"spot": True, "provisioning_model": "SPOT"})
    operation = rest.post(f"/v2alpha1/{PARENT}/nodes?node_id=n", json=node).json()
    assert operation["metadata"]["@type"].endswith("google.cloud.common.OperationMetadata")
    node = rest.get(f"/v2/{PARENT}/nodes/n").json()
    assert (node["state"], node["schedulingConfig"], node["labels"]) == (
        "CREATING",
        {"spot": True},
        {"my_key": "a"},
    )


def test_a_flex_start_run_ends_by_itself(api, rest):
    resource = {
        "tpu": {"nodeSpec": [{"parent": PARENT, "nodeId": "n", "node": node_spec()}]},
        "provisioningModel": "FLEX_START",
        "runDuration": {"maxRunDuration": "3600s"},
    }
    rest.post(f"/v2alpha1/{PARENT}/queuedResources?queuedResourceId=q", json=resource).raise_for_status()
    api.wait(3709)
    assert api.states() == {"q": "ACTIVE", "n": "READY"}
    api.wait(21)
    assert api.states() == {"q": "SUSPENDED"}


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        (f"/v2/{PARENT}/nodes?nodeId=n", "{", "not valid JSON"),
        (f"/v2/{PARENT}/nodes?nodeId=n", "[" * 100_000, "depth"),
        (f"/v2/{PARENT}/nodes?nodeId=n", '{"colour": 1}', "colour"),
        (f"/v2/{PARENT}/nodes?nodeId=n", '{"labels": 5}', "labels"),
        (f"/v2/{PARENT}/queuedResources", '{"spot": {}, "provisioningModel": "STANDARD"}', "incompatible"),
        ("/control/configure", '{"capacity": "lots"}', "capacity"),
        ("/control/preempt", "{}", "name"),
        ("/control/inject", '{"action": "fail", "error": "nonsense"}', "stockout"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_json_gets_a_400_that_names_the_cause(api, rest, path, body, words):
    reply = rest.post(path, content=body)
    assert (reply.status_code, api.states()) == (400, {})
    assert words in reply.json()["error"]["message"]


def test_controls_and_inspection_work_over_rest():
    api = Emulated(history=True)
    name = api.ready()
    with (
        serve(api.cloud) as server,
        httpx.Client(base_url=f"{server.rest_url}/control", trust_env=False) as rest,
    ):
        assert rest.post("/preempt", json={"name": "n"}).json() == {}
        assert rest.post("/preempt", json={"name": "nobody"}).status_code == 404
        assert [node["state"] for node in rest.get("/nodes").json()] == ["PREEMPTED"]
        assert rest.get("/calls").json() == {"CreateNode": 1}
        assert rest.get("/history?start=3").json() == [
            {"time": api.now, "what": "PREEMPTED", "name": name, "chips": 8}
        ]
