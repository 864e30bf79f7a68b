import pytest

from orchestrator.ops.backup import back_up
from orchestrator.runs import secrets
from tests.support.web import Api, refused

VALUE = "hf_very-secret"


def reveal(lab, owner="member", **settings):
    with lab.context.database.read() as connection:
        return secrets.reveal(connection, lab.settings.model_copy(update=settings), owner, ["HF"])["HF"]


def test_a_secret_is_replaced_and_never_shown_or_stored_in_the_clear(lab, api, tmp_path):
    replies = [api.member.put("/secrets/HF", {"value": value}) for value in ("old", VALUE)]
    replies += [api.member.get("/secrets"), api.get("/secrets", user="member"), api.get("/audit")]
    assert [secret["name"] for secret in replies[3].json["items"]] == ["HF"]
    assert not any(VALUE in reply.text for reply in replies)
    back_up(lab.context.database, tmp_path / "backup")
    stored = (tmp_path / "backup").read_bytes()
    assert VALUE.encode() not in stored and lab.settings.secret_key.get_secret_value().encode() not in stored
    assert reveal(lab) == VALUE


def test_secrets_belong_to_one_user_and_go_with_them(lab, api):
    other = api.user("other")
    api.member.get("/me")
    assert api.put("/secrets/HF?user=member", {"value": VALUE}).json["owner"] == "member"
    assert other.items("/secrets") == []
    refused(other.get("/secrets", user="member"), 403)
    refused(other.put("/secrets/HF?user=member", {"value": "x"}), 403)
    refused(other.delete("/secrets/HF"), 404)
    refused(api.get("/secrets", user="nobody"), 404)
    api.delete("/users/member")
    api.post("/users", {"name": "member"})
    assert api.items("/secrets", user="member") == []


def test_a_secret_that_cannot_be_had_says_why(lab, api, tmp_path):
    api.member.put("/secrets/HF", {"value": VALUE})
    with pytest.raises(secrets.SecretUnavailable, match="TPUYARD_SECRET_KEY"):
        reveal(lab, secret_key=None, data_dir=tmp_path)
    assert api.member.delete("/secrets/HF").status_code == 204
    with pytest.raises(secrets.SecretUnavailable, match="no secret HF"):
        reveal(lab)


def test_only_sqlite_makes_its_own_key(make_lab, tmp_path):
    lab = make_lab(secret_key=None, data_dir=tmp_path)
    reply = Api(lab).member.put("/secrets/HF", {"value": VALUE})
    if lab.context.database.is_sqlite:
        assert reveal(lab) == VALUE
        assert (tmp_path / "secret-key").stat().st_mode & 0o777 == 0o600
    else:
        assert "TPUYARD_SECRET_KEY" in refused(reply, 409)


@pytest.mark.parametrize(("name", "value"), [("1A", "x"), ("TPUYARD_RANK", "x"), ("A", ""), ("A", "a\0")])
def test_what_no_environment_takes_is_refused(api, name, value):
    refused(api.put(f"/secrets/{name}", {"value": value}), 422)
