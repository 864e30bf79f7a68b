"""Whole days in Chromium, with no error in its console and nothing serious from axe."""

import re
from types import SimpleNamespace

import pytest
from axe_playwright_python.sync_playwright import Axe
from oidc_provider_mock import User
from playwright.sync_api import expect, sync_playwright

from emulator.world import World
from orchestrator.backends import lookups
from orchestrator.runs import logs
from tests.support.hooks import Hooked
from tests.support.lab import OTHER_ZONE, REQUEST, ZONE, Lab
from tests.support.programs import need
from tests.support.provider import OIDC, provider
from tests.support.web import ADMIN_TOKEN, Api, serving

pytestmark = pytest.mark.system

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MEMBER = User(sub="vision", claims={"email": "vision@lab.example", "email_verified": True})

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def chromium():
    path = need("chromium", "apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def open_page(chromium, monkeypatch):
    monkeypatch.setattr(lookups, "SLOW_SECONDS", 30)  # a busy machine is not a slow Google
    errors = []

    def open(url, **options):
        page = chromium.new_context(base_url=url, reduced_motion="reduce", **options).new_page()
        page.on(
            "console", lambda line: is_fault(line) and page.url.startswith(url) and errors.append(line.text)
        )
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open
    for context in chromium.contexts:
        context.close()
    assert errors == []


def is_fault(line):
    """Chromium also logs each refusal. A missing file is a fault all the same."""
    return line.type == "error" and ("status of 4" not in line.text or "/static/" in line.location["url"])


def check(page):
    found = Axe().run(page).response["violations"]
    serious = [
        (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
    ]
    assert serious == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} is too wide"


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def test_a_members_day(make_lab, open_page):
    with provider(MEMBER) as issuer:
        lab = make_lab(world=World(strict=True), oidc_issuer=issuer, **OIDC)
        lab.cloud.stock_out("us-central1-a")
        api = Api(lab)
        with (
            serving(lab, api.app, pause=None) as url,
            open_page(url, timezone_id="Asia/Tokyo", locale="en-GB") as page,
        ):
            page.goto("/")
            check(page)
            press(page, "Sign in with 127.0.0.1", "link")
            press(page, "vision")
            expect(page.get_by_text("Nothing is running")).to_be_visible()

            press(page, "New TPU", "link")
            press(page, "v5p-8")
            page.get_by_label("Name", exact=True).fill("bert")
            page.get_by_label("Lifetime").fill("2h")
            expect(page.get_by_text("$33.60 for 2h")).to_be_visible()
            expect(page.get_by_label("Lifetime")).to_be_focused()
            check(page)
            page.get_by_role("button", name="Create TPU").dblclick()
            expect(page.locator("#state")).to_have_text("Pending")
            assert len(api.items("/tpus")) == 1

            page.get_by_label("More time").fill("90m")
            before = lab.until("ready").expires_at
            expect(page.locator("#state")).to_have_text("Ready")
            expect(page.locator("svg .label")).to_have_text(
                ["us-central1-a · No capacity", "us-east5-a · Ready"]
            )
            expect(page.locator(".side time").first).to_contain_text("18:00")  # it is nine in UTC
            check(page)

            page.keyboard.press("Enter")  # the refreshes have left the focus and the text alone
            expect(page.get_by_text("Extended by 90m")).to_be_visible()
            assert (lab.tpu().expires_at - before).total_seconds() == 90 * 60

            press(page, "Delete", "link")
            press(page, "Delete")
            expect(page.locator("#state")).to_have_text("Deleting")
            lab.until("deleted")
            expect(page.locator("#state")).to_have_text("Deleted")
            assert lab.hardware() == []
            press(page, "Sign out")
            expect(page.get_by_text("You are signed out")).to_be_visible()


def test_an_admins_day_on_a_phone_in_the_dark(lab, api, open_page):
    def go(name):
        press(page, "Menu")
        page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)

    lab.ready(labels={"env": "dev"})
    lab.ready(name="forgotten")
    api.post("/tpus/forgotten/release")
    api.post("/strays/sweep")
    lab.run_until(lambda: api.items("/strays"))
    with (
        serving(lab, api.app, pause=None) as url,
        open_page(url, viewport={"width": 375, "height": 720}, color_scheme="dark") as page,
    ):
        page.goto(f"/sign-in?token={ADMIN_TOKEN}")
        expect(page).to_have_url(f"{url}/")
        expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")
        check(page)

        page.get_by_role("link", name="Delete bert").focus()
        lab.ask(name="newcomer")
        expect(page.locator("tbody th > a")).to_have_text(["newcomer", "bert"])
        expect(page.get_by_role("link", name="Delete bert")).to_be_focused()

        press(page, "See the strays", "link")
        check(page)
        press(page, "Adopt", "link")
        press(page, "Adopt")
        expect(page.get_by_text("No strays found")).to_be_visible()

        go("Users")
        press(page, "New user", "link")
        page.get_by_label("Name").fill("ci")
        press(page, "Save")
        press(page, "New token for ci", "link")
        page.get_by_label("Name").fill("runner")
        press(page, "Make token")
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        press(page, "Copy the secret")
        expect(page.get_by_text("Copied")).to_be_visible()
        assert (
            Api(lab, api.app, page.evaluate("navigator.clipboard.readText()")).get("/me").json["name"] == "ci"
        )

        go("Cleanup rules")
        press(page, "New rule", "link")
        page.get_by_label("Name").fill("evenings")
        page.get_by_label("Labels").fill("env=dev")
        expect(page.get_by_text("It would stop 1 TPU")).to_be_visible()
        check(page)
        press(page, "Save rule")
        expect(page.get_by_text("Saved evenings")).to_be_visible()

        for name in ("Capacity", "Spend", "Audit"):
            go(name)
            check(page)

        go("API reference")
        page.get_by_text("Ask for a TPU", exact=False).first.click()
        page.locator("details[open]").get_by_role("link", name="TpuRequest").click()
        expect(page.get_by_text(re.compile("How many candidates to try at once")).last).to_be_visible()

        press(page, "Menu")
        press(page, "Light or dark")
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-bs-theme", "light")


def test_a_log_grows_in_the_page_and_stays_at_its_end(lab, api, open_page):
    [run] = api.post("/runs", REQUEST | {"command": "train"}).json["items"]
    with serving(lab, api.app, pause=None) as url, open_page(url) as page:
        page.goto(f"/sign-in?token={ADMIN_TOKEN}")
        page.goto("/runs/bert")
        expect(page.get_by_text("There is no output yet")).to_be_visible()
        with lab.context.transaction() as tx:
            size = logs.append(tx, run["id"], 1, 0, 0, b"step\n" * 200)
            logs.append(tx, run["id"], 1, 0, size, b"<img src=x> done\n")
        expect(page.get_by_text("<img src=x> done")).to_be_in_viewport()
        check(page)


# Back, reload, a second tab and long values. These share one service, and each keeps to its own names.


@pytest.fixture(scope="module")
def site(databases):
    with databases.migrated() as database_url:
        lab = Lab(database_url, world=World(strict=True))
        api = Api(lab)
        with serving(lab, api.app, pause=None) as url:
            yield SimpleNamespace(lab=lab, api=api, url=url)
        lab.close()


@pytest.fixture
def tab(site, open_page):
    page = open_page(site.url, viewport={"width": 1280, "height": 800})
    page.context.request.get(f"/sign-in?token={ADMIN_TOKEN}", max_redirects=0)
    return page


def field(page, label):
    return page.get_by_label(label, exact=True).first


def test_the_request_form_keeps_the_zones_that_were_chosen(site, tab):
    tab.goto("/tpus/new")
    suggested = field(tab, "Zones").input_value()
    field(tab, OTHER_ZONE).check()
    field(tab, "Accelerator type").fill("v5p-8")
    expect(tab.locator(".plan li").last).to_contain_text(f"{OTHER_ZONE}")
    tab.goto("/offers")
    tab.go_back()
    expect(field(tab, "Zones")).to_have_value(suggested)
    assert tab.locator(".zone :checked").evaluate_all("all => all.map(box => box.value)") == suggested.split(
        ", "
    )

    field(tab, OTHER_ZONE).check()
    for zone in suggested.split(", "):
        field(tab, zone).uncheck()
    field(tab, "Name").fill("chosen")
    field(tab, "Accelerator type").fill("v6e-17")
    press(tab, "Create TPU")
    expect(tab.get_by_role("alert")).to_contain_text("Accelerator type: Google lists no v6e-17")
    field(tab, "Accelerator type").fill("v6e-16")
    tab.locator("#alternatives > summary").click()
    field(tab, "Type").fill("v6e-4")
    press(tab, f"Try first: {ZONE}")
    expect(tab.locator(".plan strong")).to_have_text([ZONE, OTHER_ZONE] * 2)
    press(tab, "Create TPU")

    expect(tab.locator("#state")).to_have_text("Pending")
    request = site.lab.tpu("chosen").request
    assert (request.zones, request.alternatives[0].accelerator_type) == ([ZONE, OTHER_ZONE], "v6e-4")


def test_what_was_typed_outlasts_the_session(site, tab):
    site.lab.ask(name="typed")
    other, third = tab.context.new_page(), tab.context.new_page()
    for page in (tab, other, third):
        page.goto("/tpus/typed/edit")
    field(tab, "Description").fill("two\nlines")
    for page in (other, third):
        press(page, "Sign out")
        expect(page.get_by_text("You are signed out")).to_be_visible()

    press(tab, "Save")
    expect(tab.get_by_role("heading")).to_have_text("Your session has ended")
    other.goto(f"/sign-in?token={ADMIN_TOKEN}")
    press(tab, "Back to the form")
    expect(field(tab, "Description")).to_have_value("two\nlines")
    assert site.lab.tpu("typed").request.description == ""
    press(tab, "Save")

    expect(tab.locator("#state")).to_be_visible()
    assert site.lab.tpu("typed").request.description == "two\nlines"


def test_a_form_left_open_sends_only_its_edits_and_shows_a_conflict(site, tab):
    site.api.user("ada", "admin")
    site.lab.ask(name="open", description="two\nlines")
    tab.goto("/tpus/open/edit")
    site.api.patch("/tpus/open", {"protected": True, "metadata": {"step": "7"}})
    field(tab, "Labels").fill("team=nlp")
    press(tab, "Save")
    expect(tab.get_by_text("Changed labels.")).to_be_visible()
    request = site.lab.tpu("open").request
    assert (request.protected, request.metadata, request.description) == (True, {"step": "7"}, "two\nlines")

    tab.goto("/users/ada/edit")
    site.api.patch("/users/ada", {"role": "member", "max_chips": 4})
    field(tab, "Most chips").fill("16")
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("Most chips: was changed to '4'")
    press(tab, "Save")
    expect(tab.get_by_text("Saved ada")).to_be_visible()
    assert site.api.items("/audit", type="user")[0]["message"] == "Changed ada: max_chips 16."
    assert site.api.get("/users/ada").json["role"] == "member"


def test_a_reload_makes_no_second_token_or_secret(site, tab):
    hook = Hooked(site.api, name="once")
    tab.goto("/webhooks/once/rotate")
    field(tab, "The old one still works for").fill("0s")
    press(tab, "Replace")
    secret = tab.locator("#secret pre").inner_text()
    tab.reload()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Done already")
    assert hook.post({}, secret=secret).status_code == 200

    tab.goto("/tokens/new")
    field(tab, "Name").fill("once")
    press(tab, "Make token")
    expect(tab.locator("#secret")).to_be_visible()
    tab.reload()
    assert [token["name"] for token in site.api.items("/tokens")].count("once") == 1


def test_back_leads_to_a_form_that_was_once_refused(tab):
    tab.goto("/users/new")
    field(tab, "Name").fill("two words")
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("is not valid")
    field(tab, "Name").fill("corrected")
    press(tab, "Save")
    expect(tab.get_by_text("Added corrected")).to_be_visible()
    tab.go_back()
    expect(tab.get_by_role("heading", level=1)).to_have_text("New user")


def test_a_rule_is_saved_and_run_only_as_it_was_shown(site, tab):
    tab.goto("/cleanup-rules/new")
    tab.route("**/cleanup-rules/new", lambda route: "x-refresh" in route.request.headers or route.continue_())
    field(tab, "Name").fill("shown")
    field(tab, "Action").select_option("delete")
    field(tab, "Labels").fill("env=shown")
    press(tab, "Check rule")  # its preview never comes
    expect(tab.get_by_role("alert")).to_contain_text("It is not saved yet")
    press(tab, "Save rule")
    press(tab, "Run now shown", "link")
    expect(tab.get_by_text("It would delete nothing")).to_be_visible()

    site.lab.ask(name="latecomer", labels={"env": "shown"})
    press(tab, "Run")
    expect(tab.get_by_text("It would delete latecomer")).to_be_visible()
    assert site.lab.tpu("latecomer").state == "pending"
    press(tab, "Run")
    expect(tab.get_by_text("Ran shown: 1 to delete")).to_be_visible()


def test_a_page_that_refreshes_says_what_is_really_wrong(site, tab):
    def refresh(path, meanwhile):
        tab.goto(path)
        meanwhile()
        tab.clock.fast_forward(6000)

    tab.clock.install()
    Hooked(site.api, name="gone")
    refresh("/webhooks/gone/deliveries", lambda: site.api.delete("/hooks/gone"))
    expect(tab.locator("#stale")).to_contain_text("There is no hook")
    refresh("/?label=mistyped", lambda: tab.evaluate("stale.hidden = false"))
    expect(tab.locator("#stale")).to_be_hidden()
    refresh("/", lambda: tab.route("**/", lambda route: route.fulfill(body="A proxy's page")))
    expect(tab.locator("#stale")).to_contain_text("tpuyard is not answering")


def test_long_values_push_no_page_sideways(site, tab):
    long, lab = "x" * 40, site.lab
    owner = site.api.user(f"{long}@{long}.example", "admin")
    for name in (long, f"{long[1:]}y"):
        owner.ask(name=name, labels={long: long + long[:23]}, description=long * 5, slices=2)
    lab.until("ready", long)
    owner.post(f"/tpus/{lab.until('ready', name).id}/release")
    owner.post(
        "/cleanup-rules",
        {"name": long, "cron": "0 3 * * *", "action": "stop", "match": {"labels": {long: long}}},
    )
    Hooked(owner, name=long)
    lab.run_until(lambda: owner.items("/strays"))

    pages = ["/", f"/tpus/{long}", f"/tpus/new?again={long}", "/strays", "/cleanup-rules", "/webhooks"]
    for path in [*pages, "/users", "/tokens", "/spend", "/audit"]:
        tab.goto(path)
        for width in (1280, 375):
            tab.set_viewport_size({"width": width, "height": 800})
            too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
            assert tab.locator("html, .panel").evaluate_all(too_wide) == 0, (path, width)


def test_an_admins_whole_menu_fits_a_laptops_screen(tab):
    tab.goto("/")

    expect(tab.get_by_role("button", name="Sign out")).to_be_in_viewport(ratio=1)
    assert tab.locator("#menu").evaluate("menu => menu.scrollHeight <= menu.clientHeight")
