import os

import pytest
from click.testing import CliRunner

from tpuyard.cli import main


@pytest.fixture
def tpuyard(monkeypatch, tmp_path):
    """Runs a command inside the test's process, which is quick. It suits those that end by themselves."""
    for module in ("start", "upkeep", "emulation"):
        monkeypatch.setattr(f"launcher.{module}.set_up_logs", lambda *_: None)
    for module in ("start", "emulation"):
        monkeypatch.setattr(f"launcher.{module}.supervise", lambda *_: pytest.fail("It started"))

    def run(*arguments, input=None, **settings):
        settings = {"data_dir": tmp_path / "data"} | settings
        env = {k if k.isupper() else f"TPUYARD_{k.upper()}": str(v) for k, v in settings.items()}
        return CliRunner().invoke(main, list(map(str, arguments)), input, env=env, catch_exceptions=False)

    umask = os.umask(0o022)
    yield run
    os.umask(umask)
