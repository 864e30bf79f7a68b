import json
import os

import pytest
from platformdirs import user_data_path

from tpuyard.config import Server, find_server, save_login
from tpuyard.errors import NotConfigured


def started(folder, url, at=0):
    folder.mkdir(parents=True)
    (folder / "server.json").write_text(json.dumps({"url": url, "token": "local"}))
    os.utime(folder / "server.json", (at, at))


def test_each_source_outranks_the_one_before(tmp_path, monkeypatch):
    with pytest.raises(NotConfigured, match="tpuyard login"):
        find_server()
    started(user_data_path("tpuyard"), "http://older.test", at=1)
    started(user_data_path("tpuyard-emulator"), "http://newer.test", at=2)
    assert find_server().url == "http://newer.test"
    started(tmp_path / "own", "http://own.test")
    monkeypatch.setenv("TPUYARD_DATA_DIR", str(tmp_path / "own"))
    assert find_server().url == "http://own.test"
    save_login(Server("http://login.test", "mine"))
    assert find_server() == Server("http://login.test", "mine")
    monkeypatch.setenv("TPUYARD_URL", " http://env.test/api/v1/ ")
    monkeypatch.setenv("TPUYARD_TOKEN", "pasted\r\n")
    assert find_server() == Server("http://env.test", "pasted")


def test_a_saved_token_goes_to_no_other_address():
    save_login(Server("http://login.test", "mine"))
    assert find_server("http://login.test/").token == "mine"
    with pytest.raises(NotConfigured, match="no token for"):
        find_server("http://other.test")


@pytest.mark.parametrize("url, token", [("login.test", "t"), ("http://a.test", "s\u200becret")])
def test_a_malformed_setting_is_refused(url, token):
    with pytest.raises(NotConfigured):
        find_server(url, token)
