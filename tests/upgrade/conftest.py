"""Puts back what `record.py` recorded: the database, its backup file and the cloud."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, func, select

from emulator.cloud import Cloud
from emulator.statefile import StateFile
from orchestrator.db.database import Database
from orchestrator.db.installation import alembic_config
from orchestrator.ops import backup
from tests.support.lab import Lab
from tests.support.receiver import Receiver
from tests.support.web import Api, make_app


class Recording:
    def __init__(self, folder, receiver):
        self.folder, self.receiver = folder, receiver
        facts = json.loads(self.text("facts.json"))
        self.now = datetime.fromisoformat(facts["now"])
        self.settings, self.tokens = facts["settings"], facts["tokens"]
        self.answers = {line["path"]: line["answer"] for line in self.lines("answers.jsonl")}

    def text(self, name):
        text = (self.folder / name).read_text()
        return text.replace("receiver.invalid", f"127.0.0.1:{self.receiver.port}")

    def lines(self, name):
        return [json.loads(line) for line in self.text(name).splitlines()]

    def backup_file(self, path):
        with closing(sqlite3.connect(path)) as file:
            file.executescript(self.text("backup.sql"))
        return path

    def state_file(self, path):
        StateFile(path).close()
        rows = [(name, kind, json.dumps(record)) for name, kind, record in self.lines("emulator.jsonl")]
        with closing(sqlite3.connect(path)) as file, file:
            file.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
        return path


def copy_at_its_schema(file, database):
    """Leaves the database, of either kind, as the release would have: not yet migrated."""
    engine, stored, tables = create_engine(f"sqlite:///{file}"), MetaData(), MetaData()
    with engine.connect() as source, database.migration() as target:
        stored.reflect(source)
        command.upgrade(alembic_config(target), source.scalar(select(stored.tables["alembic_version"])))
        tables.reflect(target)
        for table in tables.sorted_tables:
            rows = source.execute(select(stored.tables[table.name])).mappings().all()
            if rows and table.name != "alembic_version":
                target.execute(table.insert(), [{key: _in_utc(row[key]) for key in row} for row in rows])
        if not database.is_sqlite:
            target.execute(select(func.setval("events_id_seq", func.max(tables.tables["events"].c.id))))
    engine.dispose()


def _in_utc(value):
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value


@pytest.fixture
def old():
    with Receiver() as receiver:
        yield Recording(Path(__file__).with_name("3882681"), receiver)


@pytest.fixture(params=["database", "backup"])
def source(request):
    return request.param


@pytest.fixture
def lab(old, source, databases, tmp_path):
    """Today's service on the old data, at the moment of the recording."""
    file = old.backup_file(tmp_path / "backup.db")
    with databases.empty() as url:
        database = Database(url)
        if source == "backup":
            backup.restore(database, file, old.now)
        else:
            copy_at_its_schema(file, database)
        database.engine.dispose()
        lab = Lab(url, **old.settings)
        lab.close()
        lab.clock.now = old.now
        lab.cloud = Cloud(now=lab.clock.timestamp, state_file=old.state_file(tmp_path / "emulator.db"))
        lab.context = lab.open()
        yield lab
        lab.close()
        lab.cloud.close()


@pytest.fixture
def alice(lab, old):
    return Api(lab, make_app(lab), old.tokens["alice"])
