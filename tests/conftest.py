import os

import pytest

from tests.support.lab import Lab
from tests.support.web import Api, make_app


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """The developer's own installation and credentials stay out of the tests."""
    for name in os.environ:
        if name.startswith("TPUYARD_") or name in ("TPU_EMULATOR_HOST", "GOOGLE_APPLICATION_CREDENTIALS"):
            monkeypatch.delenv(name)


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path / 'tpuyard.db'}"


@pytest.fixture
def make_lab(database_url):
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
