"""Application Default Credentials, as far as the header that reaches the API."""

import pytest

from orchestrator.backends.tpu_api.clients import Clients, open_channel
from orchestrator.model.errors import CannotStart
from orchestrator.settings import Settings
from tests.support.emulated import PARENT, node_spec
from tests.support.google import fake_google


@pytest.fixture
def google(monkeypatch, tmp_path):
    with fake_google(monkeypatch, tmp_path) as found:
        yield found


def create_a_node():
    with open_channel(Settings(project="lab")) as channel:
        Clients(channel).v2.create_node(parent=PARENT, node_id="n", node=node_spec(), timeout=30)


def test_a_key_file_is_used(google, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(google.key_file))
    create_a_node()
    assert google.bearers == ["Bearer from-the-key"]
    assert [node.id for node in google.cloud.nodes()] == ["n"]


def test_the_machines_own_account_is_used(google):
    google.on_compute_engine = True
    create_a_node()
    assert google.bearers == ["Bearer from-the-machine"]


@pytest.mark.parametrize("key", [None, "", "{}", '{"type": "service_account"}'])
def test_without_usable_credentials_it_says_where_to_get_some(google, monkeypatch, key):
    if key is not None:
        google.key_file.write_text(key)
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(google.key_file))
    with pytest.raises(CannotStart, match="gcloud auth application-default login"):
        open_channel(Settings(project="lab"))
