"""Whole days in Chromium, with no error in its console and nothing serious from axe."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from oidc_provider_mock import User
from playwright.sync_api import expect, sync_playwright

from emulator.world import World
from orchestrator.backends import lookups
from orchestrator.runs import logs
from tests.support.lab import REQUEST
from tests.support.programs import need
from tests.support.provider import OIDC, provider
from tests.support.web import ADMIN_TOKEN, Api, serving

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
        page = chromium.new_page(base_url=url, reduced_motion="reduce", **options)
        page.on(
            "console",
            lambda line: line.type == "error" and page.url.startswith(url) and errors.append(line.text),
        )
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open
    for context in chromium.contexts:
        context.close()
    assert errors == []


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
                ["us-central1-a · No capacity", "us-east5-a · In use"]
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
        expect(page.get_by_text(re.compile("How many zones to try at once")).last).to_be_visible()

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
