import httpx
import pytest
from oidc_provider_mock._app import OpenIDCode
from pydantic import ValidationError

from orchestrator.accounts import identities
from orchestrator.model.errors import Forbidden
from orchestrator.settings import Settings
from tests.support.pages import text, visitor
from tests.support.provider import OIDC, provider
from tests.support.receiver import Receiver
from tests.support.web import Api

VERIFIED = {"email": "Vision@lab.example", "email_verified": True}


@pytest.fixture(scope="module")
def issuer():
    with provider() as address:
        yield address


@pytest.fixture
def lab(make_lab, issuer):
    return make_lab(oidc_issuer=issuer, **OIDC)


def way_back(browser, issuer, claims):
    """Signs in at the provider, and returns the address to which it sends the browser."""
    httpx.put(f"{issuer}/users/somebody", json=claims).raise_for_status()
    away = browser.get("/sign-in/oidc?next=/spend").location
    return httpx.post(away, data={"sub": "somebody"}).headers["Location"]


def test_a_verified_address_of_an_allowed_domain_becomes_a_member(api, issuer):
    browser = visitor(api.nobody)

    assert text(browser.get(way_back(browser, issuer, VERIFIED)).follow(), "h1") == "Spend"
    assert api.get("/users/vision@lab.example").json["role"] == "member"


def test_a_removed_user_stays_out_until_an_admin_adds_them_again(api, issuer):
    def sign_in():
        browser = visitor(api.nobody)
        return browser.get(way_back(browser, issuer, VERIFIED)).follow()

    sign_in()
    for _ in range(2):
        api.delete("/users/Vision@lab.example")
        assert "was removed" in text(sign_in(), "[role=alert]")
        assert [user["name"] for user in api.items("/users")] == ["admin"]

        api.post("/users", {"name": "vision@lab.example"})
        assert text(sign_in(), "h1") == "Spend"


def test_others_are_turned_away_with_the_reason(api, issuer):
    browser = visitor(api.nobody)
    for claims, reason in [
        ({"email": "vision@lab.example"}, "verified"),
        ({"email": "vision@lab.example", "email_verified": "false"}, "verified"),
        (VERIFIED | {"email": "\N{KELVIN SIGN}eys@lab.example"}, "verified"),
        (VERIFIED | {"email": "vision@otherlab.example"}, "domain"),
        (VERIFIED | {"email": "lab.example@other.example"}, "domain"),
    ]:
        assert reason in text(browser.get(way_back(browser, issuer, claims)).follow(), "[role=alert]")
    assert [user["name"] for user in api.items("/users")] == ["admin"]


def test_only_the_browser_that_set_out_can_finish(api, issuer):
    other = visitor(api.nobody)

    page = other.get(way_back(visitor(api.nobody), issuer, VERIFIED)).follow()

    assert "did not work" in text(page, "[role=alert]")
    other.get("/", status=302)


def test_a_provider_that_fails_leaves_the_token_form(make_lab, issuer):
    api = Api(make_lab(oidc_issuer=f"{issuer}/nowhere", **OIDC))

    page = visitor(api.nobody).get("/sign-in/oidc").follow()

    assert "did not work" in text(page) and page.html.find(id="token")


def test_google_must_vouch_for_the_workspace_as_well_as_the_address(make_lab):
    lab = make_lab(**OIDC)

    with pytest.raises(Forbidden, match="private Google account"):
        lab.do(lambda tx, _: identities.actor_for(tx, VERIFIED))
    assert lab.do(lambda tx, _: identities.actor_for(tx, VERIFIED | {"hd": "lab.example"})).role == "member"


def test_without_a_role_for_newcomers_only_known_users_get_in(make_lab, issuer):
    lab = make_lab(oidc_issuer=issuer, oidc_role="none", **OIDC)

    with pytest.raises(Forbidden, match="Ask an admin"):
        lab.do(lambda tx, _: identities.actor_for(tx, VERIFIED))
    Api(lab).user("vision@lab.example", "viewer")
    assert lab.do(lambda tx, _: identities.actor_for(tx, VERIFIED)).role == "viewer"


def test_the_service_does_not_start_without_the_allowed_domains():
    with pytest.raises(ValidationError, match="_DOMAINS"):
        Settings(project="demo", oidc_client_id="console", oidc_client_secret="secret")


def test_a_trusted_issuer_need_not_say_that_an_address_is_verified(make_lab, issuer):
    api = Api(make_lab(oidc_issuer=issuer, oidc_trust_email=True, **OIDC))
    browser = visitor(api.nobody)

    denied = browser.get(way_back(browser, issuer, VERIFIED | {"email_verified": False})).follow()
    assert "verified" in text(denied, "[role=alert]")
    assert (
        text(browser.get(way_back(browser, issuer, {"email": VERIFIED["email"]})).follow(), "h1") == "Spend"
    )


def test_an_address_that_the_id_token_lacks_is_read_from_userinfo(api, issuer, monkeypatch):
    monkeypatch.setattr(OpenIDCode, "generate_user_info", lambda code, user, scope: {"sub": user.sub})
    browser = visitor(api.nobody)

    assert text(browser.get(way_back(browser, issuer, VERIFIED)).follow(), "h1") == "Spend"


@pytest.mark.parametrize("body", [b"<html>Sign in to the proxy</html>", b"{}", b"null"])
@pytest.mark.parametrize("broken", ["discovery", "token_endpoint", "jwks_uri", "userinfo_endpoint"])
def test_a_provider_that_answers_something_else_gets_a_clear_error(make_lab, issuer, broken, body):
    with Receiver(lambda _: (200, {"Content-Type": "text/html"}, body)) as wrong:
        api = Api(make_lab(oidc_issuer=wrong.url if broken == "discovery" else issuer, **OIDC))
        browser, path = visitor(api.nobody), "/sign-in/oidc"
        if broken != "discovery":
            path = way_back(browser, issuer, {})
            api.app.extensions["oidc"].server_metadata[broken] = wrong.url
        page = browser.get(path).follow()

    assert wrong.seen and "did not work" in text(page, "[role=alert]")
    assert b"html" not in body or "TPUYARD_OIDC_ISSUER" in text(page, "[role=alert]")
