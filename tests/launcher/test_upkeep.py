"""Backup, restore and resume."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest
from sqlalchemy import select
from sqlmodel import SQLModel

from emulator.cloud import Cloud
from emulator.server import serve
from orchestrator.db.database import Database
from orchestrator.ops import alarms
from orchestrator.tpus import commands

pytestmark = pytest.mark.system


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="2m", sweep_interval="30m")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.db"


@pytest.fixture
def new_url(databases):
    with databases.empty() as url:
        yield url


@pytest.fixture
def back_up(tpuyard, database_url, file):
    def run():
        result = tpuyard("backup", file, database_url=database_url)
        assert result.exit_code == 0, result.output

    return run


@pytest.fixture
def restore(lab, tpuyard, file, new_url):
    """The lab goes on with the restored database, and the same cloud."""

    def run():
        result = tpuyard("restore", file, database_url=new_url)
        assert "tpuyard resume" in result.stdout, result.output
        lab.close()
        lab.queue.clear()
        lab.settings.database_url = new_url
        lab.context = lab.open()

    return run


def rows_of(url):
    database = Database(url)
    with database.read() as connection:
        tables = SQLModel.metadata.tables.items()
        rows = {name: connection.execute(select(t).order_by(*t.primary_key)).all() for name, t in tables}
    database.engine.dispose()
    return rows


def changes(lab):
    return {method: count for method, count in lab.cloud.calls().items() if method[:3] not in ("Get", "Lis")}


def alarm_kinds(lab):
    return [alarm.kind for alarm in lab.read(alarms.current, lab.clock.now, lab.settings)]


def test_every_row_comes_back(lab, api, back_up, restore, database_url, new_url, file):
    lab.ready(labels={"team": "nlp"}, metadata={"note": "naïve"})
    lab.delete()
    lab.until("deleted")
    back_up()
    assert file.stat().st_mode & 0o077 == 0
    restore()
    before, after = rows_of(database_url), rows_of(new_url)
    assert {name for name in before if before[name] != after[name]} == {"installation"}
    assert before["events"]
    assert lab.ready(name="next")  # its events get ids after the restored ones


def test_nothing_is_created_or_deleted_until_resume_and_then_a_whole_warning_comes(lab, back_up, restore):
    lab.ready(name="extended", ttl="1h")
    lab.run("35m")
    lab.ready(name="beating", heartbeat_timeout="45m")
    lab.ask(name="unsent", max_wait="1d")
    back_up()
    lab.do(commands.extend, "extended", "1d")
    lab.outage("2h")
    restore()
    calls = changes(lab)
    lab.run("1h")
    assert changes(lab) == calls
    assert "tpuyard resume" in lab.tpu("extended").message
    assert "restored" in alarm_kinds(lab)

    assert lab.resume() == 3
    lab.run("28m")
    assert [lab.tpu(name).state for name in ("extended", "beating", "unsent")] == ["ready"] * 3
    assert len(lab.events("extended", "tpu.expiring")) == 2
    assert "restored" not in alarm_kinds(lab)
    assert lab.until("deleted", "extended").reason == "expired"


def test_a_tpu_that_became_ready_after_the_backup_is_kept(lab, back_up, restore):
    lab.ask(ttl="2d")
    lab.work()
    back_up()
    node = lab.until("ready").nodes[0].name
    lab.outage("1d")
    restore()
    lab.resume()
    assert [each.name for each in lab.until("ready").nodes] == lab.hardware() == [node]


def test_a_tpu_that_the_backup_does_not_know_is_never_touched(lab, back_up, restore):
    back_up()
    node = lab.ready().nodes[0].name
    restore()
    lab.resume()
    lab.run("35m")
    assert lab.hardware() == [node]


def test_a_person_may_delete_a_held_tpu(lab, back_up, restore):
    lab.ready()
    back_up()
    restore()
    lab.delete()
    lab.until("deleted")
    assert lab.hardware() == []


@pytest.mark.parametrize(("flags", "answer"), [(["--yes"], ""), ([], "y\n")])
def test_resume_lists_what_it_would_delete_and_asks(lab, back_up, restore, tpuyard, new_url, flags, answer):
    lab.ready()
    lab.delete()
    back_up()
    restore()
    with serve(lab.cloud, rest_port=None) as google:
        resume = partial(tpuyard, "resume", database_url=new_url, TPU_EMULATOR_HOST=google.address)
        for refusal in ("n\n", ""):
            refused = resume(input=refusal)
            assert refused.exit_code == 1
            assert "deleted at once" in refused.stdout and "tpuyard release" in refused.stdout
        assert "TPUs that were held: 1." in resume(*flags, input=answer).stdout
        assert "Nothing is held." in resume().stdout


def test_resume_sees_the_built_in_emulator_and_need_not_ask(
    lab, back_up, restore, tpuyard, new_url, tmp_path
):
    lab.cloud = Cloud(now=lab.clock.timestamp, state_file=tmp_path / "data" / "emulator.db")
    lab.context.backends = lab.open().backends
    lab.ready()
    back_up()
    lab.do(commands.release, "bert")
    lab.run("10m")
    restore()
    printed = tpuyard("resume", database_url=new_url).stdout
    assert "bert (admin) was released" in printed and "TPUs that were held: 1." in printed
    lab.cloud.close()


def test_neither_command_overwrites_anything(lab, back_up, tpuyard, file, database_url):
    back_up()
    lab.ask()
    assert "already exists" in tpuyard("backup", file, database_url=database_url).stderr
    assert "overwrites nothing" in tpuyard("restore", file, database_url=database_url).stderr
    assert lab.tpu().state == "pending"


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda _: b"", lambda _: b"text"])
def test_a_damaged_backup_is_refused(lab, back_up, tpuyard, file, damage):
    back_up()
    file.write_bytes(damage(file.read_bytes()))
    assert "is not a backup of tpuyard, or it is damaged" in tpuyard("restore", file).stderr


def test_a_backup_from_a_newer_version_is_refused(lab, back_up, tpuyard, file):
    back_up()
    with closing(sqlite3.connect(file, isolation_level=None)) as copy:
        copy.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "A newer tpuyard" in tpuyard("restore", file).stderr


def test_the_wrong_folder_is_not_backed_up_as_an_empty_one(tpuyard, file):
    assert "There is no database in" in tpuyard("backup", file).stderr
    assert not file.exists()
