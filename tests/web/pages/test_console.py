"""What holds for every page."""

import re

import pytest
from sqlalchemy.exc import OperationalError

from tests.support.lab import ZONE
from tests.support.pages import form_of, post, text, visitor

MARKUP = "\"'><xss>`<xss>`{{7*7}}"


def crawl(browser):
    """Every page that links lead to, once for each kind of query."""
    waiting, pages = ["/"], {}
    while waiting:
        address = waiting.pop()
        if (kind := re.sub("=[^&]*", "", address)) not in pages:
            page = pages[kind] = browser.get(address, status=200)
            if page.content_type == "text/html":
                waiting += [link["href"] for link in page.html.select("a[href^='/']")]
    return {kind: page for kind, page in pages.items() if page.content_type == "text/html"}


@pytest.fixture
def marked_up(api, lab):
    """An installation with markup wherever a user, a sender or Google can put text."""
    user = api.user(MARKUP, "admin")
    hook = {"name": "train", "secret": "s" * 32, "key": "run", "provision_when": "run != '<xss>'"}
    template = {"accelerator_type": "v6e-8", "zones": [ZONE], "ttl": "1h", "description": MARKUP}
    rule = {"name": "rule", "cron": "0 3 * * *", "action": "stop", "match": {"owner": MARKUP}}
    for reply in [
        user.ask(description=MARKUP, metadata={"note": f"</textarea>{MARKUP}"}, command=MARKUP),
        user.ask(name="stray"),
        user.post("/tokens", {"name": MARKUP}),
        user.post("/hooks", hook | {"template": template}),
        user.post("/cleanup-rules", rule),
        user.post("/offers", {}),
        user.put("/defaults", {"description": f"</textarea>{MARKUP}"}),
        api.client.post(
            "/hooks/train", json={"run": MARKUP}, headers={"Authorization": f"Bearer {'s' * 32}"}
        ),
    ]:
        assert reply.status_code < 300, reply.text
    lab.cloud.set_health(lab.until("ready").nodes[0].name, "TIMEOUT", MARKUP)
    lab.until("ready", "stray")
    api.post("/tpus/stray/release")
    api.post("/strays/sweep")
    lab.run("12s")
    return user


def test_markup_stays_text_and_nothing_is_inline_or_from_elsewhere(marked_up):
    browser = visitor(marked_up)
    pages = crawl(browser)
    for path in ("/", "/spend", "/audit", "/tpus/new", "/tokens/new", "/strays/adopt"):
        query = dict.fromkeys(["owner", "label", "actor", "tpu", "again", "user", "name", "next"], MARKUP)
        pages[f"{path} with a query"] = browser.get(path, query, status="*")

    assert len(pages) > 40
    for address, page in pages.items():
        html = page.html
        assert MARKUP in text(page, ".menu"), address
        assert not html.select("xss, style, [style], script:not([src])"), address
        assert not [name for tag in html.find_all() for name in tag.attrs if name.startswith("on")], address
        assert all(re.match(r"/\w", tag.get("src") or tag["href"]) for tag in html.select("[src], link")), (
            address
        )
        assert "default-src 'none'" in page.headers["Content-Security-Policy"], address
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert page.headers["Cache-Control"] == "no-store"


def test_every_form_takes_nonsense_without_breaking(marked_up):
    browser = visitor(marked_up)
    asking = {"/tpus/new", "/cleanup-rules/new", "/webhooks/new", "/users/new", "/tokens/new", "/offers/new"}
    for path in [*asking, "/defaults", "/tpus/bert/edit", "/tpus/bert/extend", "/webhooks/train/edit"]:
        names = set(form_of(browser.get(path)).fields) - {None, "csrf_token", "_opened", "_shown"}
        for nonsense in (f"</textarea>{MARKUP}", "a\x00=b", "[1]", '{"a": 1}'):
            page = post(browser, path, **dict.fromkeys(names - {"preview"}, nonsense))
            assert page.status_code == 422 and not page.html.select("xss"), (path, nonsense)


@pytest.mark.parametrize("role", ["viewer", "member"])
def test_no_link_leads_to_a_page_that_the_role_may_not_open(marked_up, api, role):
    pages = crawl(visitor(getattr(api, role)))

    assert ("/tpus/new" in pages, "/users" in pages) == (role == "member", False)


def test_every_post_needs_the_token_of_its_own_session(app, api, admin, member):
    foreign = member.get("/").html.select_one("[name=csrf_token]")["value"]
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("pages.")]
    paths = [re.sub("<.*?>", "bert", rule.rule) for rule in rules if "POST" in rule.methods]

    assert len(paths) > 20
    for path in paths:
        for fields in ({}, {"csrf_token": foreign}):
            assert "out of date" in admin.post(path, fields, status=400).text


def test_errors_are_pages(lab, admin, member, monkeypatch):
    assert "There is no TPU 'nope'" in text(admin.get("/tpus/nope", status=404))
    assert "Sign out" in text(admin.get("/nope", status=404), "nav")
    assert "needs the role admin" in text(member.get("/users", status=403))

    def down():
        raise OperationalError("connect", None, OSError())

    monkeypatch.setattr(lab.context.database, "read", down)
    assert "database cannot be reached" in text(admin.get("/", status=503))
    admin.get("/nope", status=404)


def test_a_refresh_leaves_the_message_for_the_next_page(admin):
    post(admin, "/strays/sweep")

    assert "Sweeping" not in admin.get("/", headers={"X-Refresh": "1"}).text
    assert "Sweeping" in admin.get("/strays").text
