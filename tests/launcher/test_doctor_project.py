import threading

import pytest
from flask import Flask
from werkzeug.serving import make_server

from launcher import doctor_project
from orchestrator.backends import projects
from orchestrator.backends.rest import Rest
from orchestrator.settings import Settings

REGION, QUEUES = "/compute/v1/projects/lab/regions", "projects/lab/locations/us-east5/queues"
ACCOUNT = "/v1/projects/-/serviceAccounts/{}:testIamPermissions"
REPLIES = {
    f"{REGION}/open/subnetworks/default": {
        "privateIpGoogleAccess": True,
        "region": f"{REGION}/open",
        "network": "n",
    },
    f"{REGION}/open/routers": {"items": [{"network": "another", "nats": [{}]}]},
    f"{REGION}/closed/subnetworks/default": {},
    "/compute/v1/projects/lab": {
        "commonInstanceMetadata": {"items": [{"key": "enable-oslogin", "value": "TRUE"}]}
    },
    ACCOUNT.format("yes@lab"): {"permissions": ["iam.serviceAccounts.actAs"]},
    ACCOUNT.format("no@lab"): {},
    f"/v2/{QUEUES}/paused": {"state": "PAUSED"},
    f"/v2/{QUEUES}/running": {"state": "RUNNING"},
    f"/v2/{QUEUES}/running/tasks": {},
    "/healthz": {},
}


@pytest.fixture
def settings():
    app = Flask(__name__)
    missing = {"error": {"message": "Not found"}}, 404
    app.add_url_rule(
        "/<path:path>", "any", lambda path: REPLIES.get(f"/{path}", missing), methods=["GET", "POST"]
    )
    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    here = f"127.0.0.1:{server.port}"
    yield Settings(project="lab", emulator_host=here, emulator_rest_host=here, host_url=f"http://{here}")
    server.shutdown()


def test_each_check_tells_sound_from_broken(settings):
    rest, internal = Rest(settings), {"internal_ips": True}
    subnets = [("closed", {}), ("open", internal), ("closed", internal), ("none", {})]
    assert [doctor_project.subnet(rest, "lab", *each).verdict for each in subnets] == [
        "ok",
        "note",
        "FAIL",
        "FAIL",
    ]
    accounts = [doctor_project.account(rest, f"{name}@lab").verdict for name in ("yes", "no", "typo")]
    queues = [
        doctor_project.backstop(rest, f"{QUEUES}/{name}", settings).verdict
        for name in ("running", "paused", "typo")
    ]
    assert accounts == queues == ["ok", "FAIL", "FAIL"]
    assert projects.os_login(rest, "lab") == "TRUE"
    assert doctor_project.address(settings).verdict == "ok"
    assert (
        doctor_project.address(settings.model_copy(update={"host_url": f"{settings.host_url}/x"})).verdict
        == "FAIL"
    )
