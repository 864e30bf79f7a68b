import json
import shlex
import threading

import pytest
from click.testing import CliRunner

from emulator.world import World
from orchestrator.backends import lookups
from tests.support.lab import OTHER_ZONE, REQUEST, ZONE
from tests.support.pages import error_at, form_of, post, send, text, visitor
from tests.support.web import serving
from tpuyard.cli import main
from tpuyard.models.request import Alternative, TpuRequest

PREVIEW = ("preview", "")
V5P = ("preview", "type=v5p-8")
EVERYTHING = {
    "provisioning_model": "spot",
    "race": 2,
    "on_limit": "wait",
    "labels": {"team": "vision", "run": ""},
    "tags": ["ssh", "web"],
    "metadata": {"note": "two\nlines", "flags": "a=1,b=2"},
    "startup_script": "\n  echo 'hello'\n",
    "description": 'it\'s "quoted"\nand goes on',
    "alternatives": [{"accelerator_type": "v6e-4", "queued": False, "zones": ["us-*"], "after": "5m"}],
    "protected": True,
    "node": {"shieldedInstanceConfig": {"enableSecureBoot": True}},
}


@pytest.fixture
def lab(make_lab, monkeypatch):
    monkeypatch.setattr(lookups, "SLOW_SECONDS", 30)  # a busy machine is not a slow Google
    return make_lab(world=World(strict=True))


def zones(page, selector="input"):
    return [box["value"] for box in page.html.select(f".zone {selector}")]


def test_the_form_as_it_opens_gets_a_tpu(lab, member):
    page = send(member.get("/").click("New TPU")).follow()

    tpu = lab.until("ready", text(page, "h1"))
    assert (tpu.owner, tpu.request.accelerator_type, tpu.request.ttl) == ("member", "v6e-8", "4h")


def test_v5e_gets_the_zones_of_v5litepod(member):
    def offered(type):
        return zones(send(member.get("/tpus/new"), {"accelerator_type": type}, PREVIEW))

    assert offered("v5e-8") == offered("v5litepod-8") != offered("v9-8")


def test_it_has_every_field_of_a_request(member):
    names = form_of(member.get("/tpus/new")).fields
    assert set(TpuRequest.model_fields) <= {str(name).partition(".")[0] for name in names}
    assert {f"alternatives.0.{name}" for name in Alternative.model_fields} <= set(names)


def test_a_plain_post_takes_the_names_of_the_api_and_text_as_people_type_it(lab, member):
    typed = {
        "zones": f" {ZONE.upper()},\r\n{OTHER_ZONE}, ",
        "ttl": "4 Hours ",
        "command": "make\r\nmake test",
    }

    post(
        member,
        "/tpus/new",
        303,
        **REQUEST | typed,
        labels="team = vision, run=7,",
        metadata="a = 1\r\n\r\nb=x=y",
    )

    request = lab.tpu().request
    assert (request.zones, request.command) == ([ZONE, OTHER_ZONE], "make\nmake test")
    assert (request.labels, request.metadata) == ({"team": "vision", "run": "7"}, {"a": "1", "b": "x=y"})


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": ("7 up", "a-z"), "ttl": ("4", "unit"), "zones": ("mars", "us-east5-b"), "race": ("0", "1")},
        {"labels": ("team", "key=value"), "metadata": ("a=1\na=2", "twice"), "node": ("[" * 9999, "JSON")},
    ],
)
def test_a_refused_form_keeps_what_was_typed_and_says_what_is_wrong_at_each_field(api, member, wrong):
    typed = {name: value for name, (value, _) in wrong.items()} | {
        "description": "keep me",
        "protected": "true",
    }
    first = member.get("/tpus/new")

    page = send(first, typed, status=422)

    for name, (_, cause) in wrong.items():
        assert cause in error_at(page, name)
    assert {name: form_of(page).fields[name][-1].value for name in typed} == typed
    assert api.items("/tpus", all=True) == []


def test_a_name_in_use_and_a_limit_are_explained_in_the_form(api, lab):
    lab.ask()
    browser = visitor(api.user("ci", max_chips=8))

    assert "has not ended" in error_at(send(browser.get("/tpus/new"), {"name": "bert"}, status=409), "name")
    assert "“Most chips” is 8" in text(
        send(browser.get("/tpus/new"), {"race": "2"}, status=403), "[role=alert]"
    )


def test_a_second_click_gets_the_same_tpu_and_an_edited_form_another(api, member):
    page = member.get("/tpus/new")

    assert send(page).location == send(page).location != send(page, {"name": "other"}).location
    assert len(api.items("/tpus")) == 2


def test_picking_a_type_lists_its_zones_and_puts_off_the_one_that_ran_out(lab, api, member):
    lab.cloud.stock_out("us-central1-a")
    lab.ready(accelerator_type="v5p-8", zones=["us-central1-a", "us-east5-a"])

    page = send(member.get("/tpus/new"), press=V5P)

    assert zones(page) == ["us-east5-a", "europe-west4-b", "us-central1-a"]
    assert zones(page, "[checked]") == ["us-east5-a", "us-central1-a"]
    assert "No capacity" in text(page, ".zone:last-child")
    assert "$16.80 an hour $67.20 for 4h" in text(page)
    assert len(api.items("/tpus")) == 1


def test_another_type_gets_its_own_zones_unless_some_were_chosen(member):
    page = member.get("/tpus/new")
    assert "us-east5-a" in zones(page, "[checked]")
    assert zones(send(page, press=V5P), "[checked]") == ["us-central1-a", "us-east5-a"]

    chosen = send(send(page, {"zones": "us-east5-a, us-east5-b"}, PREVIEW), press=V5P)
    assert form_of(chosen)["zones"].value == "us-east5-a, us-east5-b"
    assert "Google does not list v5p-8 there" in text(chosen, ".plan li:last-child")


def test_zones_are_asked_for_in_the_order_of_the_page(lab, member):
    page = send(member.get("/tpus/new"), {"name": "bert"}, press=("preview", f"first={OTHER_ZONE}"))
    planned, form = text(page, ".plan strong").split(), form_of(page)
    for box in form.fields["_tick"]:  # without JavaScript, a tick reaches us with Create
        box.checked = (box.checked and box._value != planned[1]) or box._value == "asia-northeast1-b"
    form.submit(status=303)

    assert planned[0] == OTHER_ZONE
    assert lab.tpu().request.zones == [OTHER_ZONE, *planned[2:], "asia-northeast1-b"]


def test_the_plan_has_the_alternatives_in_order_and_what_was_left_out(api, lab, member):
    api.post("/offers", {"zone": "europe-*"})
    typed = {"name": "bert", "zones": "*", "alternatives.0.accelerator_type": "v4-8"}
    page = send(member.get("/tpus/new"), typed, PREVIEW)
    assert "“Alternative 1”: No offer covers v4-8" in text(page, "#plan")

    page = send(
        page, {"alternatives.1.accelerator_type": "v5e-8", "alternatives.1.after": "soon"}, status=422
    )
    assert "Alternative 2, only after: must be a duration" in text(page, "[role=alert]")
    page = send(page, {"alternatives.1.after": "5m"}, ("preview", "remove=0"))

    assert text(page, ".plan li") == (
        "europe-west4-a $23.76/h v6e-8 · 8 chips europe-west4-b $12.48/h v5litepod-8 · 8 chips Only after 5m."
    )
    assert "v6e-8 in us-east5-b: No offer covers it." in text(page, ".plan details")
    lab.cloud.stock_out(OTHER_ZONE)
    page = send(page).follow()
    assert "v6e-8 or v5litepod-8" in text(page, ".figures")
    lab.until("ready")
    assert "v6e-8 or v5litepod-8 after 5m" in text(page, ".facts")
    for path in ("/", "/tpus/bert"):
        shown = text(member.get(path), "tbody, .figures")
        assert "v5litepod-8" in shown and "v6e-8" not in shown


def test_race_and_queue_are_left_to_tpuyard_unless_chosen(lab, member):
    send(member.get("/tpus/new"), {"name": "bert"}, status=303)
    send(member.get("/tpus/new"), {"name": "plain", "queued": "false", "race": "1"}, status=303)

    assert [(tpu.request.queued, tpu.request.race) for tpu in map(lab.tpu, ["bert", "plain"])] == [
        (None, None),
        (False, 1),
    ]


@pytest.mark.parametrize("offer", [{"provisioning_model": "spot"}, {"project": "grant"}])
def test_it_opens_on_something_that_the_member_may_have(api, member, offer):
    api.post("/offers", offer)

    send(member.get("/tpus/new"), status=303)


def test_a_default_label_is_shown_as_fixed(api, member):
    api.put("/defaults", {"labels": {"lab": "nlp"}})

    page = member.get("/tpus/new")

    assert form_of(page)["labels"].value == "" and "Always added: lab=nlp" in text(page, "#labels-notes")


def test_a_member_is_shown_only_what_is_on_offer_at_its_price(api, member):
    api.post("/offers", {"accelerator_type": "v4-*", "zone": "us-central2-b", "price": 0})

    page = member.get("/tpus/new")

    assert (text(page, "#types .btn"), zones(page)) == ("v4-8", ["us-central2-b"])
    assert "$0.00 an hour" in text(page)


def test_an_unknown_price_is_not_shown_as_nothing(member):
    page = send(member.get("/tpus/new"), {"provisioning_model": "reserved"}, press=PREVIEW)

    assert "unknown an hour" in text(page) and "$0" not in text(page)


def test_the_defaults_fill_the_form_and_can_be_cleared_from_it(api, lab, member):
    api.put("/defaults", {"idle_timeout": "2h", "internal_ips": True, "network": "lab", "max_ttl": "90m"})

    assert "only an admin" in text(send(member.get("/tpus/new"), {"internal_ips": None}, status=403))
    send(member.get("/tpus/new"), {"name": "bert", "idle_timeout": ""}, status=303)

    request = lab.tpu().request
    assert (request.idle_timeout, request.internal_ips, request.network, request.ttl) == (
        None,
        True,
        "lab",
        "90m",
    )


def test_again_repeats_the_whole_request(lab, admin):
    first = lab.ask(zones=[OTHER_ZONE, ZONE], **EVERYTHING)
    lab.delete()
    lab.until("deleted")

    send(admin.get(f"/tpus/{first.id}").click("Ask again"), status=303)

    assert lab.tpu().id != first.id and lab.tpu().request == first.request


def test_again_leaves_out_the_secrets_of_somebody_else(lab, member):
    lab.ask(**EVERYTHING)

    page = member.get("/tpus/new?again=bert")
    copy = lab.tpu(text(send(page).follow(), "h1")).request

    assert "were left out" in text(page)
    assert (copy.metadata, copy.startup_script, copy.labels) == ({}, None, EVERYTHING["labels"])


@pytest.mark.parametrize("left_out", [(), ("metadata", "startup_script", "node", "alternatives")])
def test_the_commands_to_copy_ask_for_the_same(lab, api, admin, left_out):
    first = lab.ask(**{name: value for name, value in EVERYTHING.items() if name not in left_out})
    command, curl = (each.get_text() for each in admin.get("/tpus/new?again=bert").html.select(".copy pre"))
    line, _, document = command.removesuffix("END").partition("<<'END'")

    by_curl = api.post("/tpus", json.loads(shlex.split(curl)[-1]) | {"name": "by-curl"}).json["tpu"]
    with serving(lab, api.app, pause=None) as url:
        words, env = (
            shlex.split(line.replace("\\\n", ""))[1:],
            {"TPUYARD_URL": url, "TPUYARD_TOKEN": api.token},
        )
        assert CliRunner().invoke(main, [*words, "--no-wait"], document, env).exit_code == 0

    for tpu in (by_curl, api.items("/tpus")[0]):
        assert tpu["request"] | {"name": "bert"} == first.request.model_dump()


def test_a_zone_that_is_down_hides_no_other_and_an_outage_is_not_remembered(lab, member):
    lab.cloud.configure(access="unreachable")
    assert "Google has not listed its zones yet" in text(member.get("/tpus/new"))

    lab.cloud.configure(access="open")
    lab.cloud.configure(zone=ZONE, access="unreachable")
    listed = zones(member.get("/tpus/new"))
    assert OTHER_ZONE in listed and ZONE not in listed


def test_the_form_works_while_google_hangs(lab, member, monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(lab.context.backends.tpu_api, "zones", lambda *_: answered.wait(60) and [])
    monkeypatch.setattr(lookups, "SLOW_SECONDS", 0.01)

    page = member.get("/tpus/new")
    sent = send(page, {"name": "bert", "zones": ZONE})
    answered.set()

    assert "Google has not listed its zones yet" in text(page) and sent.status_code == 303
    assert lab.tpu().request.zones == [ZONE]


def test_a_tpu7x_is_offered_in_its_zone_and_comes_through_compute_engine(lab, member):
    page = send(member.get("/tpus/new"), {"accelerator_type": "tpu7x-16"}, PREVIEW)
    assert "us-central1-c" in zones(page)
    tpu = lab.until("ready", text(send(page).follow(), "h1"))
    assert f"gcloud compute ssh {tpu.nodes[0].endpoints[0].instance}" in member.get(f"/tpus/{tpu.id}").text


def test_the_page_after_a_request_shows_its_warnings(member):
    page = send(member.get("/tpus/new"), {"callback_url": "https://10.0.0.7/x"}, status=303).follow()

    assert "callback URL will get nothing" in text(page, "main > .notice.warn")
