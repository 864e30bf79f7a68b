"""Every route of the whole application, called with each role and by nobody."""

import re

import pytest

from tests.support.web import refused
from web import access

ROLES = ["nobody", "viewer", "member", "admin"]

# The least role for a call: the first line that matches decides. This is written apart from the
# routes' own rules, so that a wrong rule shows.
POLICY = [
    ("nobody", r"GET /(healthz|readyz|openapi\.json|(bootstrap/)?static/.*)"),
    ("nobody", r"\w+ /sign-(in|out).*|POST /hooks/<name>"),
    ("admin", r"\w+ (/api/v1)?/(users|audit|hooks|webhooks|callback-secret|export|setup).*|GET /defaults"),
    ("admin", r"\w+ .*/release|GET /(offers|strays|cleanup-rules)/.+"),
    ("member", r"\w+ (/api/v1)?/tokens.*|GET /api/v1/defaults|GET /tpus/(new|<ref>/.+)"),
    ("member", r"\w+ (/api/v1)?/(secrets|uploads|notices).*|\w+ /(runs|sweeps)/.*/cancel"),
    ("viewer", r"GET .*"),
    ("member", r"\w+ /api/v1/(runs.*|me)"),
    ("member", r"\w+ (/api/v1)?/tpus.*"),
    ("admin", r".*"),
]


def calls(app):
    for rule in app.url_map.iter_rules():
        if rule.rule.startswith("/api/v1/hosts/"):  # these take no user's token: see test_hosts.py
            continue
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            least = next(role for role, pattern in POLICY if re.fullmatch(pattern, f"{method} {rule.rule}"))
            yield method, re.sub(r"<.+?>", "absent", rule.rule), least


def takes_a_token(path):
    return path.startswith(("/api/", "/metrics"))


def test_every_route_has_a_rule(app):
    assert [endpoint for endpoint in app.view_functions if not access.rule_of(app, endpoint)] == []


def test_a_route_without_a_rule_is_refused_even_to_an_admin(app, api):
    app.add_url_rule("/api/v1/forgotten", view_func=lambda: "s3cret")
    assert "no access rule" in refused(api.get("/forgotten"), 403)


@pytest.mark.parametrize("role", ROLES)
def test_each_route_lets_in_just_the_roles_it_should(app, api, role):
    app.config["WTF_CSRF_ENABLED"] = False
    caller, wrong = getattr(api, role), []
    browser = caller.browser()
    for method, path, least in calls(app):
        if takes_a_token(path):
            reply = api.client.open(path, method=method, headers=caller.headers)
            turned_away = reply.status_code == (401 if role == "nobody" else 403)
        else:
            reply = (caller.browser() if least == "nobody" else browser).open(path, method=method)
            to_sign_in = least != "nobody" and (reply.location or "").startswith("/sign-in")
            turned_away = to_sign_in if role == "nobody" else reply.status_code == 403 or to_sign_in
        broken = reply.status_code >= 500 and path != "/readyz"
        if broken or turned_away != (ROLES.index(role) < ROLES.index(least)):
            wrong.append((method, path, reply.status_code))
        reply.close()
    assert wrong == []


def test_a_cookie_does_not_open_the_api_nor_a_token_the_pages(app, api):
    app.config["WTF_CSRF_ENABLED"] = False
    browser = api.browser()
    for method, path, least in calls(app):
        if takes_a_token(path):
            refused(browser.open(path, method=method), 401)
        elif least != "nobody":
            assert api.client.open(path, method=method, headers=api.headers).location.startswith("/sign-in")
