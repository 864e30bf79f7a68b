import pytest

from tests.support.fake_hosts import HOST_URL
from tests.support.runs import Runs


@pytest.fixture
def runs(make_lab, tmp_path):
    """An installation whose address a host has reached, where a step takes ten seconds."""
    return Runs(make_lab(poll_interval="20s", host_url=HOST_URL, data_dir=tmp_path))
