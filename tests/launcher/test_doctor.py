import re
from functools import partial
from pathlib import Path

import pytest
from pydantic import SecretStr

from emulator.cloud import Cloud
from emulator.inprocess import in_process_session
from emulator.server import serve
from launcher.doctor_google import NEEDED, OPTIONAL
from orchestrator.backends.rest import Rest
from tests.support.google import ACCOUNT, fake_google
from tests.support.servers import Redis, free_port

READS = ["ListNodes", "ListQueuedResources", "GetNode", "GetQueuedResource", "ListOperations"]


@pytest.fixture
def google(monkeypatch, tmp_path):
    with fake_google(monkeypatch, tmp_path) as found:
        yield found


@pytest.fixture
def doctor(tpuyard, google):
    def run(*arguments, **settings):
        usual = {"project": "lab", "GOOGLE_APPLICATION_CREDENTIALS": google.key_file}
        result = tpuyard("doctor", *arguments, **usual | settings)
        result.failures = re.findall(r"^FAIL +(\w+)", result.stdout, re.MULTILINE)
        assert result.exit_code == bool(result.failures)
        return result

    return run


def test_a_sound_project_passes_and_nothing_is_changed(doctor, google, tmp_path):
    result = doctor()
    assert result.failures == []
    assert f"Signed in as {ACCOUNT}" in result.stdout
    assert "Every TPU permission is granted" in result.stdout
    assert set(google.cloud.calls()) == {"ListLocations", *READS}
    assert not (tmp_path / "data").exists()


def test_every_fault_is_reported_although_the_service_could_not_start(doctor):
    result = doctor(
        project="",
        GOOGLE_APPLICATION_CREDENTIALS="",
        redis_url=f"redis://:hush@127.0.0.1:{free_port()}",
        database_url=f"postgresql://me:hush@127.0.0.1:{free_port()}/x",
    )
    assert result.failures == ["settings", "credentials", "broker", "database"]
    assert "hush" not in result.output


def test_a_bad_setting(doctor):
    assert "TPUYARD_POLL_INTERVAL" in doctor(poll_interval="2").stdout
    assert "TPUYARD_POLL_INTERVALL is not a setting" in doctor(poll_intervall="2s").stdout


def test_a_revoked_key(doctor, google):
    google.key_revoked = True
    assert doctor().failures == ["credentials"]


def test_an_api_that_is_off(doctor, google):
    google.cloud.inject("fail", error="api_disabled")
    result = doctor()
    assert result.failures == ["API"]
    assert "gcloud services enable tpu.googleapis.com" in result.stdout


@pytest.mark.parametrize("method", READS)
def test_a_read_that_is_refused(doctor, google, method):
    google.cloud.inject("fail", method=method, code="PERMISSION_DENIED", message="Not you", times=None)
    result = doctor()
    assert result.failures == ["API"]
    assert re.search(f"{method} .*Not you", result.stdout)


@pytest.mark.parametrize(
    ("code", "failures"), [("PERMISSION_DENIED", []), ("UNIMPLEMENTED", []), ("INTERNAL", ["API"])]
)
def test_the_service_can_do_without_a_refused_v2alpha1(doctor, google, code, failures):
    google.cloud.inject("fail", version="v2alpha1", code=code, times=None)
    result = doctor()
    assert result.failures == failures
    assert bool(re.search("note +API +Maintenance is not shown", result.stdout)) == (not failures)


def test_a_zone_that_the_project_may_not_use_is_no_fault(doctor, google):
    google.cloud.inject("fail", zone="asia-*", code="PERMISSION_DENIED", times=None)
    assert doctor().failures == []


@pytest.mark.parametrize(
    ("denied", "failures", "said"),
    [
        (["tpu.nodes.delete"], ["permissions"], "Missing: tpu.nodes.delete."),
        (["tpu.operations.list"], ["permissions"], "Missing: tpu.operations.list."),
        (NEEDED + OPTIONAL, ["permissions"], f"--member serviceAccount:{ACCOUNT}"),
        (["tpu.nodes.stop"], [], "Missing: tpu.nodes.stop."),
        (None, [], "could not be checked"),
    ],
)
def test_missing_permissions(doctor, google, denied, failures, said):
    google.denied = denied
    result = doctor()
    assert result.failures == failures
    assert said in result.stdout


def test_workers_that_have_stopped(doctor, lab, database_url, monkeypatch):
    monkeypatch.setattr("launcher.doctor.real_time", lab.clock)
    with Redis() as redis, serve(Cloud(), rest_port=None) as emulator:
        parts = {"database_url": database_url, "redis_url": redis.url, "TPU_EMULATOR_HOST": emulator.address}
        assert doctor(project="demo", **parts).failures == []  # no TPU needs them yet
        lab.ready()
        assert doctor(project="demo", **parts).failures == []
        lab.outage("1m")
        result = doctor(project="demo", **parts)
    assert result.failures == ["workers"]
    assert "`tpuyard worker`" in result.stdout


def test_a_database_of_the_other_cloud(doctor, lab, database_url):
    assert "belongs to the emulator" in doctor(database_url=database_url).stdout


def test_the_manual_grants_what_the_doctor_asks_for():
    manual = (Path(__file__).parents[2] / "docs" / "google-cloud.md").read_text()
    assert set(re.findall(r"tpu\.[a-z]+\.(?!com)\w+", manual)) == {*NEEDED, *OPTIONAL}


def test_compute_engine_is_checked_only_when_asked_for(tpuyard):
    cloud = Cloud()
    with serve(cloud) as server:
        settings = {
            "project": "demo",
            "TPU_EMULATOR_HOST": server.address,
            "TPU_EMULATOR_REST_HOST": server.rest_address,
        }
        assert "Compute" not in tpuyard("doctor", **settings).stdout
        assert "Compute Engine answers for demo" in tpuyard("doctor", "--compute", **settings).stdout
        cloud.inject("fail", "ListTemplates", error="iam")
        result = tpuyard("doctor", "--compute", **settings)
    assert result.exit_code == 1 and "roles/compute.instanceAdmin.v1" in result.stdout


@pytest.mark.parametrize(
    "denied", [[], ["compute.instanceGroups.delete"], ["compute.subnetworks.useExternalIp"]]
)
def test_compute_engines_permissions(doctor, google, monkeypatch, denied):
    monkeypatch.setattr(
        "launcher.doctor_compute.Rest", partial(Rest, session=in_process_session(google.cloud))
    )
    google.denied = denied
    result = doctor("--compute")
    assert result.failures == ["Compute"] * len(denied)
    assert (f"Missing: {denied[0]}." if denied else "Every permission is granted.") in result.stdout


def test_it_does_not_say_that_the_demo_lacks_hosts_or_a_backstop(tpuyard):
    said = tpuyard("doctor", "--emulator").stdout
    assert "TPUYARD_HOST_URL" not in said and "It is off" not in said and "`tpuyard demo`" in said


def test_secrets_that_the_key_does_not_open_are_found_at_a_restore(lab, api, tpuyard, database_url, tmp_path):
    key, file = "k" * 32, tmp_path / "backup.db"
    lab.settings.secret_key = SecretStr(key)
    api.put("/secrets/TOKEN", {"value": "hunter2"})
    tpuyard("backup", file, database_url=database_url)

    assert "TPUYARD_SECRET_KEY" in tpuyard("restore", file).stdout
    assert re.search("FAIL +secrets .*: 1", tpuyard("doctor", "--emulator").stdout)
    assert "secrets" not in tpuyard("doctor", "--emulator", secret_key=key).stdout.replace(str(tmp_path), "")
    assert "SECRET_KEY" not in tpuyard("restore", file, secret_key=key, data_dir=tmp_path / "other").stdout
