import json

import pytest

from launcher.first_token import admit_admin
from orchestrator.people import tokens
from tpuyard.models.people import NewToken

URL = "http://127.0.0.1:8000"

pytestmark = pytest.mark.usefixtures("tpuyard")  # it puts the umask back


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab(data_dir=tmp_path / "data")


def user_of(lab, token):
    actor = lab.read(tokens.authenticate, token, lab.clock.now)
    return actor and actor.name


def test_a_token_is_generated_once_and_left_for_the_users_commands(lab):
    token = admit_admin(lab.yard, "http://127.0.0.1:1")
    assert user_of(lab, token) == "admin"
    assert admit_admin(lab.open(), URL) == token
    assert json.loads((lab.settings.data_dir / "server.json").read_text()) == {"url": URL, "token": token}


def test_a_token_that_was_revoked_for_another_stays_revoked(lab):
    first = admit_admin(lab.yard, URL)
    lab.do(tokens.issue, NewToken(name="mine"))
    lab.do(tokens.revoke, lab.read(tokens.working, first, lab.clock.now).id)
    assert admit_admin(lab.yard, URL) is None
    assert user_of(lab, first) is None


def test_the_command_line_lets_an_admin_back_in(lab, tpuyard, database_url):
    printed = tpuyard("admin-token", database_url=database_url).stdout
    assert user_of(lab, printed.split()[-1]) == "admin"
