import json
import sys

import pytest
from pydantic import SecretStr

from launcher.first_token import admit_admin, how_to_sign_in
from orchestrator.accounts import audit, tokens, users
from tpuyard.models.people import AuditQuery, NewToken, NewUser

URL = "http://127.0.0.1:8000"

pytestmark = pytest.mark.usefixtures("tpuyard")  # it puts the umask back


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab(data_dir=tmp_path / "data")


def user_of(lab, token):
    actor = lab.read(tokens.authenticate, token, lab.clock.now)
    return actor and actor.name


def test_a_token_is_generated_once_and_left_for_the_users_commands(lab):
    token = admit_admin(lab.context, "http://127.0.0.1:1")
    assert user_of(lab, token) == "admin"
    assert admit_admin(lab.open(), URL) == token
    assert json.loads((lab.settings.data_dir / "server.json").read_text()) == {"url": URL, "token": token}


def test_a_token_that_was_revoked_for_another_stays_revoked(lab):
    first = admit_admin(lab.context, URL)
    lab.do(tokens.issue, NewToken(name="mine"))
    lab.do(tokens.revoke, lab.read(tokens.working, first, lab.clock.now).id)
    assert admit_admin(lab.context, URL) is None
    assert user_of(lab, first) is None


def test_the_command_line_lets_an_admin_back_in(lab, tpuyard, database_url):
    printed = tpuyard("admin-token", database_url=database_url).stdout
    assert user_of(lab, printed.split()[-1]) == "admin"
    assert lab.read(audit.page, AuditQuery(type="token.issued")).items[0].actor == "server:admin-token"


@pytest.mark.parametrize("how", [["revoke"], ["remove"], ["revoke", "remove"]])
def test_a_revoked_setting_stays_revoked_and_a_new_value_is_audited(lab, how):
    def start(value):
        lab.settings.admin_token = SecretStr(value)
        return admit_admin(lab.context, URL)

    start("first")
    lab.do(users.create, NewUser(name="root", role="admin"))
    if "revoke" in how:
        lab.do(tokens.revoke, lab.read(tokens.working, "first", lab.clock.now).id)
    if "remove" in how:
        lab.do(users.remove, "admin")

    assert (start("first"), user_of(lab, "first")) == (None, None)
    assert bool(lab.read(users.actor_named, "admin")) == ("remove" not in how)
    assert not (lab.settings.data_dir / "server.json").exists()

    assert user_of(lab, start("second")) == "admin"
    latest = lab.read(audit.page, AuditQuery()).items[0]
    assert (latest.actor, latest.type) == ("server:start", "token.issued")
    assert (start("first"), user_of(lab, "second")) == (None, "admin")


@pytest.mark.parametrize("terminal", [False, True])
def test_against_google_only_a_terminal_is_shown_the_token(lab, monkeypatch, terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    token = admit_admin(lab.context, URL)
    line = how_to_sign_in(lab.settings.model_copy(update={"emulator_host": None}), URL, token)
    assert (token in line, str(lab.settings.data_dir / "server.json") in line) == (terminal, not terminal)
