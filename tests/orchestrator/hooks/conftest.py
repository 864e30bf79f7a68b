from uuid import uuid4

import pytest

from tests.support.hooks import Hooked, google_keys


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with google_keys() as server:
        yield server


@pytest.fixture
def lab(make_lab, keys):
    return make_lab(google_keys_url=f"{keys.url}/{uuid4()}")  # a path that no cache has seen


@pytest.fixture
def hook(api):
    return Hooked(api)
