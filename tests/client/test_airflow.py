"""Real DAGs under `airflow dags test`, against a real `tpuyard up`."""

import json
import subprocess
from pathlib import Path
from textwrap import dedent, indent

import pytest

from tests.support.examples import DOCS, examples
from tests.support.processes import Up, environment
from tests.support.programs import need

pytestmark = pytest.mark.airflow

BIN = Path(__file__).parents[2] / ".venv-airflow/bin"
HEADER = """
from datetime import timedelta
from airflow.sdk import DAG, task
from tpuyard.airflow import CreateTpuOperator, DeleteTpuOperator
REQUEST = {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "1h"}
"""


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("data"), "--local-hosts") as up:
        yield up


@pytest.fixture(scope="module")
def airflow(up, tmp_path_factory):
    program = need(str(BIN / "airflow"), "run `make test-airflow`")
    home = tmp_path_factory.mktemp("airflow")
    (home / "dags").mkdir()
    settings = {
        "AIRFLOW_HOME": home,
        "AIRFLOW__CORE__LOAD_EXAMPLES": False,
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": False,
        "SCARF_ANALYTICS": "false",
        "DO_NOT_TRACK": 1,
        "AIRFLOW_CONN_TPUYARD": json.dumps({"conn_type": "generic", "host": up.url, "password": up.token}),
    }

    def run(*arguments):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 300}
        done = subprocess.run([program, *arguments], env=environment(settings), cwd=home, **options)
        print(done.stdout[-20_000:])
        return done

    def test_dag(name, tasks=None, source=None):
        source = source or f"{HEADER}with DAG({name!r}):\n{indent(dedent(tasks), '    ')}"
        (path := home / "dags" / f"{name}.py").write_text(source)
        return run("dags", "test", name, "--dagfile-path", path)

    assert run("db", "migrate").returncode == 0
    return test_dag


def tpus_of(up, dag):
    """Oldest first."""
    tpus = up.api.get("/tpus", params={"all": True}).json()["items"]
    return [tpu for tpu in reversed(tpus) if tpu["name"].startswith(dag.replace("_", "-"))]


def test_the_client_installs_without_the_service():
    python = need(str(BIN / "python"), "run `make test-airflow`")
    script = "import importlib.metadata as m; print(*(d.name.lower() for d in m.distributions()))"
    installed = subprocess.check_output([python, "-I", "-c", script], text=True).split()
    assert "tpuyard-client" in installed
    assert not {"tpuyard", "flask", "celery", "google-cloud-tpu", "google-auth"} & set(installed)
    usage = subprocess.check_output([BIN / "tpuyard", "--help"], text=True)
    assert "create" in usage and "scheduler" not in usage


def test_the_documented_dag_defers_trains_and_deletes(up, airflow):
    done = airflow("train_on_tpu", source=examples("airflow.md", "python")[0])
    assert done.returncode == 0
    [tpu] = tpus_of(up, "train_on_tpu")
    assert "DEFERRED" in done.stdout
    assert f"Training on {tpu['name']}-" in done.stdout
    assert up.token not in done.stdout
    assert up.api.until("deleted", tpu["id"])["reason"] == "requested"


def test_the_documented_run_streams_into_the_tasks_log(up, airflow):
    source = examples("airflow.md", "python")[1].replace(
        "/opt/airflow/code", str(DOCS.parent / "examples/hello")
    )
    done = airflow("run_on_tpu", source=source)
    assert done.returncode == 0 and "step 5: loss" in done.stdout
    assert up.api.until("deleted", tpus_of(up, "run_on_tpu")[0]["id"])["reason"] == "finished"


def test_a_failed_run_fails_its_task_and_a_timeout_cancels_it(up, airflow):
    tasks = """
        from tpuyard.airflow import RunOnTpuOperator
        twice = {"retries": 1, "retry_delay": timedelta(0)}
        RunOnTpuOperator(task_id="fails", conn_id="tpuyard", request=REQUEST, command="exit 3", **twice)
        limit = timedelta(seconds=5)
        RunOnTpuOperator(
            task_id="hangs", conn_id="tpuyard", request=REQUEST, command="sleep 1000", execution_timeout=limit
        )
    """
    assert airflow("unlucky", tasks).returncode != 0
    runs = up.api.get("/runs", params={"all": True}).json()["items"]
    states = sorted(run["state"] for run in runs if run["name"].startswith("unlucky"))
    assert states == ["cancelled", "failed", "failed"]


def test_a_failed_task_still_ends_in_deletion(up, airflow):
    tasks = """
        create = CreateTpuOperator(task_id="create", conn_id="tpuyard", request=REQUEST)
        @task
        def train(tpu):
            raise RuntimeError("the loss is NaN")
        train(create.output) >> create.teardown(wait=True)
    """
    assert airflow("diverging", tasks).returncode != 0
    assert [(tpu["state"], tpu["reason"]) for tpu in tpus_of(up, "diverging")] == [("deleted", "requested")]


def test_a_retry_uses_the_live_tpu_and_replaces_an_ended_one(up, airflow):
    tasks = """
        from tpuyard.airflow import connect
        class Unlucky(CreateTpuOperator):
            def execute(self, context):
                tpu = super().execute(context)
                if context["ti"].try_number == 2:
                    connect("tpuyard").delete(tpu["id"])
                if context["ti"].try_number < 3:
                    raise RuntimeError("the worker was lost")
                return tpu
        v5e = REQUEST | {"accelerator_type": "v5e-8", "zones": ["us-west4-a"]}  # stored as v5litepod-8
        Unlucky(task_id="create", conn_id="tpuyard", request=v5e, retries=2, retry_delay=timedelta(0))
    """
    assert airflow("retried", tasks).returncode == 0
    assert [tpu["state"] for tpu in tpus_of(up, "retried")] == ["deleted", "ready"]


def test_a_setup_that_fails_for_good_deletes_its_tpu(up, airflow):
    up.cloud.hold(id="impatient-*")
    tasks = """
        limit = timedelta(seconds=3)
        CreateTpuOperator(task_id="create", conn_id="tpuyard", request=REQUEST, execution_timeout=limit)
        class Unlucky(CreateTpuOperator):
            def defer(self, trigger, method_name):
                super().defer(trigger=TimeDeltaTrigger(timedelta(0)), method_name="crash")
            def crash(self, context, event):
                raise RuntimeError("the trigger was lost")
        from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
        Unlucky(task_id="deferred", conn_id="tpuyard", request=REQUEST, deferrable=True)
    """
    assert airflow("impatient", tasks).returncode != 0
    assert [tpu["reason"] for tpu in tpus_of(up, "impatient")] == ["requested", "requested"]


def test_a_retry_keeps_the_alternative_that_it_got(up, airflow):
    up.cloud.stock_out(zone="europe-west4-a")
    tasks = """
        class Unlucky(CreateTpuOperator):
            def execute(self, context):
                tpu = super().execute(context)
                assert context["ti"].try_number == 2 and tpu["accelerator_type"] == "v6e-4"
        others = [{"accelerator_type": "v6e-4", "zones": ["us-east5-b"]}]
        request = REQUEST | {"zones": ["europe-west4-a"], "alternatives": others}
        Unlucky(task_id="create", conn_id="tpuyard", request=request, retries=1, retry_delay=timedelta(0))
    """
    assert airflow("flexible", tasks).returncode == 0
    assert [tpu["accelerator_type"] for tpu in tpus_of(up, "flexible")] == ["v6e-4"]
