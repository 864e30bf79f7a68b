import subprocess
import sys
from contextlib import suppress
from random import Random

import pytest
from google.api_core.exceptions import GoogleAPICallError

from emulator.cloud import Cloud
from emulator.errors import ApiError
from tests.support.emulated import PARENT, Emulated, client_on, node_spec

SERVER = """
import sys
from emulator.cloud import Cloud
from emulator.server import serve
server = serve(Cloud(state_file=sys.argv[1]), rest_port=None)
print(server.address, "flask" in sys.modules, flush=True)
sys.stdin.read()
"""


def test_what_was_answered_survives_a_kill_and_carries_on(tmp_path):
    command = [sys.executable, "-c", SERVER, tmp_path / "cloud.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, imported_flask = process.stdout.readline().split()
            created = client_on(address).create_node(parent=PARENT, node_id="n", node=node_spec(), timeout=30)
        finally:
            process.kill()
    api = Emulated(state_file=tmp_path / "cloud.db", now=created.metadata.create_time.timestamp() + 6)
    assert (api.states(), api.operation(created).done) == ({"n": "READY"}, True)
    assert imported_flask == "False"


def random_step(api, random):
    id, queued = random.choice(["a", "b", "q-0", "q-1"]), random.choice("qr")
    name = f"{PARENT}/nodes/{id}"
    steps = [
        lambda: api.create(id),
        lambda: api.queue(queued, slices=2, queueing_policy={"valid_until_duration": {"seconds": 301}}),
        lambda: api.v2.delete_node(name=name),
        lambda: api.v2.stop_node({"name": name}),
        lambda: api.v2.start_node({"name": name}),
        lambda: api.v2.delete_queued_resource({"name": f"{PARENT}/queuedResources/{queued}", "force": True}),
        lambda: api.v2.reset_queued_resource(name=f"{PARENT}/queuedResources/{queued}"),
        lambda: api.cloud.preempt(id),
        lambda: api.cloud.delete(random.choice([id, queued]), at_once=random.random() < 0.5),
        lambda: api.cloud.schedule_maintenance(id, 33),
        lambda: api.cloud.set_state(id, random.choice(["UNKNOWN", "READY", "DELETING", "TERMINATED"])),
        lambda: api.cloud.set_guest_attribute(id, "a/b", "c"),
        lambda: api.cloud.restock(capacity=random.randrange(5)),
        lambda: api.cloud.inject(random.choice(["land_late", "fail_operation", "fail_build"]), seconds=17),
        lambda: api.cloud.hold(random.choice(["*-1", "r"]), kind=random.choice(["nodes", "queuedResources"])),
        api.cloud.release,
    ]
    with suppress(GoogleAPICallError, ApiError):
        random.choice(steps)()
    api.wait(random.uniform(0, 40))


@pytest.mark.parametrize("seed", range(5))
def test_a_cloud_that_restarts_at_every_step_behaves_like_one_that_never_does(tmp_path, seed):
    steady, restarted = Emulated({"quota": 40}), Emulated({"quota": 40}, state_file=tmp_path / "cloud.db")
    for step in range(120):
        for api in (steady, restarted):
            random_step(api, Random(f"{seed} {step}"))
        restarted.cloud.close()
        restarted = Emulated({"quota": 40}, state_file=tmp_path / "cloud.db", now=steady.now)
        assert restarted.states() == steady.states(), step

    # Whatever happened, all quota and capacity come back.
    steady.cloud.clear_faults()
    steady.cloud.release()
    steady.wait(1000)
    for listing in (steady.cloud.queued_resources, steady.cloud.nodes):
        for each in listing():
            steady.cloud.delete(each.name, at_once=True)
    steady.cloud.restock(capacity=5)
    steady.queue(slices=5)
    steady.wait(110)
    assert list(steady.states().values()) == ["ACTIVE"] + ["READY"] * 5


def test_a_file_that_is_not_a_state_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes " * 50)
    with pytest.raises(ValueError, match="notes"):
        Cloud(state_file=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes " * 50
