import pytest

from tests.support.pages import visitor


@pytest.fixture
def admin(api):
    return visitor(api)


@pytest.fixture
def member(api):
    return visitor(api.member)
