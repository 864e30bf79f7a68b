import base64
import json
import shlex
import signal

import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from tests.support.web import ADMIN_TOKEN, serving
from tpuyard import Yard
from tpuyard.cli import main


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The developer's own login stays out of the tests."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def ctrl_c():
    """A test run that was started in the background would ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def url(lab, app, monkeypatch):
    """The lab's service, in the environment as a user would set it."""
    monkeypatch.setattr("tpuyard.polling.FIRST_POLL", 0.02)
    monkeypatch.setattr("tpuyard.transport.FIRST_PAUSE", 0.001)
    with capture_logs(), serving(lab, app) as url:  # the service shares stdout with the command
        monkeypatch.setenv("TPUYARD_URL", url)
        monkeypatch.setenv("TPUYARD_TOKEN", ADMIN_TOKEN)
        yield url


@pytest.fixture
def yard(url):
    with Yard(patience=0) as yard:
        yield yard


@pytest.fixture
def hosts(lab, monkeypatch):
    """`hosts(3, "text")`: from now on, every command ends with that status and output."""

    def answer(status, text):
        step = lab.step

        def step_and_report():
            step()
            for node in lab.cloud.nodes():
                if node.state == "READY":
                    lab.cloud.set_guest_attribute(
                        node.name, "tpuyard/output", base64.b64encode(text).decode()
                    )
                    lab.cloud.set_guest_attribute(node.name, "tpuyard/exit", str(status))

        monkeypatch.setattr(lab, "step", step_and_report)

    return answer


@pytest.fixture
def cli(url):
    """Runs a command line, checks its exit status, and returns click's result, or stdout's JSON."""

    def run(line, status=0, **options):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)
        assert result.exit_code == status, f"tpuyard {line}\n{result.output}"
        return json.loads(result.stdout) if "--json" in line else result

    return run
