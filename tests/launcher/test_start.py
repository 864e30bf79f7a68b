"""What stops a start is said in one sentence."""

import socket
from pathlib import Path

import pytest

from launcher.environment import load_settings
from orchestrator.db.database import Database
from orchestrator.db.installation import open_installation
from orchestrator.model.clock import real_time
from orchestrator.settings import Settings
from tests.support.processes import free_port

UP = ("up", "--emulator", "--port", 0)
PARTS = {"project": "demo", "TPU_EMULATOR_HOST": "127.0.0.1:1", "redis_url": "redis://127.0.0.1:1"}


def sentence(result):
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1), result.output
    return result.stderr


def test_the_project_is_unset(tpuyard):
    assert "TPUYARD_PROJECT is not set" in sentence(tpuyard("up"))


@pytest.mark.parametrize(
    ("arguments", "option"),
    [(("up", "--emulator"), "--port"), (("emulator",), "--port"), (("emulator", "--port", 0), "--rest-port")],
)
def test_the_port_is_taken(tpuyard, arguments, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = sentence(tpuyard(*arguments, option, port))
    assert f"Port {port} is already in use: choose another with {option}." in said


def test_credentials_are_missing(tpuyard, tmp_path):
    result = tpuyard(
        "up", "--port", 0, project="lab", GOOGLE_APPLICATION_CREDENTIALS=tmp_path / "absent.json"
    )
    assert "No usable Google credentials" in sentence(result)
    assert not (tmp_path / "data" / "tpuyard.db").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POLL_INTERVAL", "2"),
        ("CALL_TIMEOUT", "0s"),
        ("CREATES_PER_MINUTE", "many"),
        ("PROJECT", "my project"),
        ("CALLBACK_ALLOW", "10.0.0.0/8, nowhere"),
        ("DATABASE_URL", "mysql://me:hush@db/x"),
        ("DATABASE_URL", "postgresql://me:hush@db:port/x"),
        ("DATABASE_URL", "sqlite:///:memory:"),
        ("REDIS_URL", "amqp://me:hush@queue"),
        ("TRUSTED_PROXY", "proxy.example"),
        ("PUBLIC_URL", "tpus.example"),
        ("LOG_LEVEL", "loud"),
        ("ADMIN_TOKEN", "hush-é"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_repeated(tpuyard, name, value):
    said = sentence(tpuyard(*UP, **{f"TPUYARD_{name}": value}))
    assert f"TPUYARD_{name}" in said
    assert "hush" not in said


def test_the_data_folder_is_a_file(tpuyard, tmp_path):
    (tmp_path / "data").touch()
    assert "cannot be used" in sentence(tpuyard(*UP))


def test_the_database_file_is_damaged(tpuyard, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "tpuyard.db").write_text("not a database" * 100)
    assert "file is not a database" in sentence(tpuyard(*UP))


def test_postgresql_is_away(tpuyard):
    said = sentence(tpuyard("migrate", database_url=f"postgresql://me:hush@127.0.0.1:{free_port()}/x"))
    assert "TPUYARD_DATABASE_URL" in said
    assert "hush" not in said


def test_the_database_belongs_to_google(tpuyard, database_url):
    database = Database(database_url)
    open_installation(database, emulated=False, now=real_time())
    database.engine.dispose()
    assert "belongs to Google Cloud" in sentence(tpuyard(*UP, database_url=database_url))


def test_a_mistake_in_the_world_is_named_by_its_key(tpuyard, tmp_path):
    (tmp_path / "world.toml").write_text("[[rules]]\ncapacty = 0\n")
    assert "rules.0.capacty" in sentence(tpuyard(*UP, "--world", tmp_path / "world.toml"))


def test_a_world_cannot_be_given_to_another_emulator(tpuyard):
    assert "--world is for the built-in emulator" in sentence(tpuyard(*UP, "--world", "w.toml", **PARTS))


@pytest.mark.parametrize("part", ["web", "worker", "scheduler"])
def test_a_separate_part_needs_redis(tpuyard, part):
    assert "TPUYARD_REDIS_URL is not set" in sentence(tpuyard(part, project="demo"))


def test_a_separate_part_does_not_migrate(tpuyard):
    assert "run `tpuyard migrate`" in sentence(tpuyard("worker", **PARTS))


def test_an_emulator_has_a_data_folder_of_its_own(monkeypatch):
    assert load_settings(default_project="demo").data_dir.name == "tpuyard"
    monkeypatch.setenv("TPU_EMULATOR_HOST", "127.0.0.1:1")
    assert load_settings(default_project="demo").data_dir.name == "tpuyard-emulator"


def test_a_data_folder_that_is_named_is_used_whichever_it_is():
    usual = Settings.model_fields["data_dir"].default
    assert load_settings(usual, emulated=True).data_dir == usual


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    names = [field.validation_alias or f"TPUYARD_{k.upper()}" for k, field in Settings.model_fields.items()]
    assert [name for name in names if f"`{name}`" not in manual] == []
