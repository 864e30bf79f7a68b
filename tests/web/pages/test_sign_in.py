import pytest
from webtest import TestApp as Browser

from tests.support.pages import error_at, post, send, text, visitor
from tests.support.web import ADMIN_TOKEN


def test_the_form_signs_in_and_leads_back_to_the_page_that_was_wanted(api):
    page = visitor(api.nobody).get("/spend?owner=ci").follow()

    assert send(page, {"token": f"  {ADMIN_TOKEN} "}).location == "/spend?owner=ci"


def test_a_wrong_token_is_named_at_its_field_and_not_sent_back(api):
    page = send(visitor(api.nobody).get("/sign-in"), {"token": "not-my-token"}, status=422)

    assert "unknown" in error_at(page, "token")
    assert "not-my-token" not in page.text


@pytest.mark.parametrize(("token", "lands_on"), [(ADMIN_TOKEN, "Fleet"), ("mistyped", "Sign in")])
def test_the_link_takes_its_token_out_of_the_address(app, token, lands_on):
    reply = Browser(app).get("/sign-in", {"token": token}, status=303)

    assert token not in reply.location
    assert text(reply.follow(), "h1") == lands_on


def test_a_link_does_not_switch_a_browser_to_another_user(api, admin):
    page = admin.get("/sign-in", {"token": api.member.token}, status=303).follow()

    assert "signed in as admin" in text(page, "[role=alert]")
    admin.get("/users", status=200)
    assert "sign out first" not in text(admin.get("/sign-in", {"token": ADMIN_TOKEN}).follow())


def test_next_never_leads_to_another_site(app):
    for place in [
        "https://example.com",
        "//example.com",
        "/\\example.com",
        "/\t/example.com",
        "javascript:1",
        "/\n",
    ]:
        assert Browser(app).get("/sign-in", {"token": ADMIN_TOKEN, "next": place}).location == "/"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(app, scheme):
    reply = app.test_client().get(f"/sign-in?token={ADMIN_TOKEN}", base_url=f"{scheme}://localhost")

    flags = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax"} <= set(flags)
    assert ("Secure" in flags) == (scheme == "https")


def test_signing_out_ends_the_session_for_a_copy_of_the_cookie_too(app, admin):
    copy = {"Cookie": f"tpuyard={admin.cookies['tpuyard']}"}
    Browser(app).get("/", headers=copy, status=200)

    assert "signed out" in text(post(admin, "/sign-out").follow())
    admin.get("/", status=302)
    Browser(app).get("/", headers=copy, status=302)
