import pytest

from tests.support.emulated import Emulated


@pytest.fixture
def api():
    return Emulated()
