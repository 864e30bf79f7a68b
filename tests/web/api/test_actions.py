from tests.support.web import refused


def perform(api, action, body=None):
    reply = api.post(f"/tpus/bert/{action}", body)
    assert (reply.status_code, reply.json["job"]["kind"]) == (202, action), reply.text
    path = f"/jobs/{reply.json['job']['id']}"
    api.lab.run_until(lambda: api.get(path).json["ended_at"])
    job = api.get(path).json
    assert (job["state"], len(job["operations"])) == ("succeeded", 1), job


def test_a_node_stops_starts_and_takes_maintenance(api, lab):
    lab.ask()
    assert "Wait until it is ready" in refused(api.post("/tpus/bert/stop"), 409)
    node = lab.until("ready").nodes[0].name
    perform(api, "stop")
    assert lab.tpu().state == "stopped"
    perform(api, "start")
    assert lab.tpu().state == "ready"
    lab.cloud.schedule_maintenance(node)
    perform(api, "perform-maintenance")
    perform(api, "simulate-maintenance")
    assert lab.cloud.calls()["PerformMaintenance"] == lab.cloud.calls()["SimulateMaintenanceEvent"] == 1

    assert "only a queued resource" in refused(api.post("/tpus/bert/reset"), 409)
    assert "only a v1" in refused(api.post("/tpus/bert/reimage", {"tensorflow_version": "2.12.0"}), 409)


def test_a_queued_tpu_resets_but_does_not_stop(api, lab):
    lab.ready(queued=True)
    perform(api, "reset")
    assert "queued resource" in refused(api.post("/tpus/bert/stop"), 409)


def test_a_v1_node_is_reimaged(api, lab):
    lab.ready(accelerator_type="v3-8", zones=["us-central1-a"], tensorflow_version="2.11.0")
    assert "tensorflow_version" in refused(api.post("/tpus/bert/reimage"), 422)
    perform(api, "reimage", {"tensorflow_version": "2.12.0"})
    assert lab.tpu().request.tensorflow_version == "2.12.0"
    refused(api.get("/tpus/bert/guest-attributes"), 409)
