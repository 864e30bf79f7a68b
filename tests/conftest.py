import gc
import os
import sys
from unittest.mock import patch

import pytest
import structlog

from orchestrator.db import database
from tests.support.databases import PostgresDatabases, SqliteDatabases
from tests.support.lab import Lab
from tests.support.servers import Postgres
from tests.support.web import Api, make_app


def pytest_addoption(parser):
    help = "With postgresql, only the tests that have a database run."
    parser.addoption("--database", choices=["sqlite", "postgresql"], default="sqlite", help=help)


def pytest_collection_modifyitems(config, items):
    if config.getoption("database") == "postgresql":
        items[:] = [item for item in items if "databases" in item.fixturenames]


def pytest_collection_finish():
    """Spares the garbage collector from walking all that was imported, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """The developer's own installation and credentials stay out of the tests."""
    for name in os.environ:
        if name.startswith(("TPUYARD_", "TPU_EMULATOR_", "GOOGLE_APPLICATION_CREDENTIALS")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def databases(request, tmp_path_factory):
    if request.config.getoption("database") == "postgresql":
        return PostgresDatabases(request.getfixturevalue("postgres"))
    return SqliteDatabases(tmp_path_factory.mktemp("databases"))


@pytest.fixture
def database_url(databases, monkeypatch):
    """A migrated database with nothing in it. No test cuts the power, so none waits for the disk."""

    def tune(connection, record, real=database._tune_sqlite):
        real(connection, record)
        connection.execute("PRAGMA synchronous=OFF")

    monkeypatch.setattr(database, "_tune_sqlite", tune)
    with databases.migrated() as url:
        yield url


@pytest.fixture
def exceptions():
    """Those that the service has logged and swallowed. They fail the test, unless it takes them out."""
    logged = []

    def keep(log, event, **fields):
        logged.append(sys.exception())
        log.error(event, **fields)

    with patch.object(structlog.get_config()["wrapper_class"], "exception", keep):
        yield logged
    if logged:
        raise ExceptionGroup("The service logged exceptions that the test did not expect.", logged)


@pytest.fixture
def make_lab(database_url, exceptions):
    """Makes the test's `Lab`, with a world or settings of its own."""
    labs = []

    def make(**options):
        labs.append(Lab(database_url, **options))
        return labs[-1]

    yield make
    for lab in labs:
        lab.close()


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
def app(lab):
    return make_app(lab)


@pytest.fixture
def api(lab, app):
    return Api(lab, app)
