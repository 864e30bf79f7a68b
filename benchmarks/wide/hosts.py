"""The cases of an upload, and of the calls that a host makes while it runs a command."""

import base64
import hashlib

from tests.support.fake_hosts import FakeHost
from tests.support.hooks import TEMPLATE
from tpuyard.models.uploads import PIECE
from web.context import API

ARCHIVE = bytes(PIECE)
DIGEST = hashlib.sha256(ARCHIVE).hexdigest()


def upload(scene):
    return _request(scene, "PUT", f"/uploads/{DIGEST}?size={PIECE}", scene.api.token, data=ARCHIVE)


def get(path):
    return lambda scene: _request(scene, "GET", path, _running_host(scene).key)


def report_output(scene):
    host = _running_host(scene)
    output = base64.b64encode(b"a line of the log\n" * 50).decode()
    said = {"address": "10.0.0.1", "setup": "done", "try": host.current | {"output": output}}
    return _request(scene, "POST", "/hosts/report", host.key, json=said)


def _running_host(scene):
    upload(scene)()
    fields = TEMPLATE | {"name": scene.new, "command": "true", "workdir": DIGEST}
    lab, tpu_id = scene.lab, scene.api.post("/runs", fields).json["items"][0]["tpu_id"]
    scene.until(lambda: lab.tpu(tpu_id).state == "ready")
    host = FakeHost(lab, lab.tpu(tpu_id).nodes[0].name, worker=0, rank=0)
    host.prove()

    def has_started():
        lab.run_task("advance", tpu_id)  # reads its proof
        lab.work()
        host.step()
        return host.running

    scene.until(has_started)
    return host


def _request(scene, method, path, token, **body):
    def run():
        headers = {"Authorization": f"Bearer {token}"}
        reply = scene.api.client.open(API + path, method=method, headers=headers, **body)
        assert reply.status_code == 200, reply.text

    return run


CALLS = {
    f"PUT {API}/uploads/{DIGEST[:8]} of 1 MiB": upload,
    f"GET {API}/hosts/orders": get("/hosts/orders"),
    f"GET {API}/hosts/uploads/{DIGEST[:8]} of 1 MiB": get(f"/hosts/uploads/{DIGEST}"),
    f"POST {API}/hosts/report with output": report_output,
}
