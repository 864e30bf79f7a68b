from sqlalchemy import event

from tests.support.pages import error_at, send, text, visitor
from web.pages import forms


def names(page):
    return text(page, "tbody th > a").split()


def test_it_shows_state_time_left_and_cost_with_the_totals(lab, admin):
    lab.ready()
    lab.outage("30m")
    lab.ask(name="next")

    page = admin.get("/")

    assert (
        text(page, f"#{lab.tpu().id}") == "bert Ready v6e-8 us-east5-b admin 3h30m $10.80 $21.60/h +1h Delete"
    )
    assert text(page, ".figures dd") == "1 1 16 $21.60"


def test_a_total_with_an_unknown_price_in_it_says_so(lab, admin):
    lab.ready(zones=["asia-east1-c"])
    assert text(admin.get("/"), ".figures > :last-child dd") == "unknown"

    lab.ready(name="priced")
    assert text(admin.get("/"), ".figures > :last-child dd") == "over $21.60"


def test_filters(api, lab, member):
    lab.ask(name="gone")
    lab.delete("gone")
    lab.until("deleted", "gone")
    lab.ask(labels={"team": "vision"})
    api.member.ask(name="mine")
    page = member.get("/?utm_source=chat")

    assert names(page) == ["mine", "bert"]
    assert names(page.click("Mine")) == ["mine"]
    assert names(page.click("team=vision")) == ["bert"]
    assert names(send(page, {"state": "all"})) == ["mine", "bert", "gone"]
    assert "label=a%3D1&label=b%3D2" in member.get("/?label=a=1&label=b=2").click("Mine").request.url
    assert "No TPU matches" in text(send(page, {"state": "failed"}))
    assert "key=value" in error_at(send(page, {"label": "vision"}, status=422), "label")


def test_one_click_extends_and_comes_back_to_the_same_list(lab, admin):
    before = lab.ready().expires_at

    assert send(admin.get("/?owner=admin"), action="extend").location == "/?owner=admin"
    assert (lab.tpu().expires_at - before).total_seconds() == 3600


def test_people_get_only_the_buttons_that_they_may_press(api, lab, member):
    lab.ask()
    mine = api.member.ask(name="mine").json["tpu"]["id"]

    assert text(member.get("/"), "tbody .btn") == text(member.get("/"), f"#{mine} .btn") == "+1h Delete"
    assert text(visitor(api.viewer).get("/"), "main .btn") == "Filter Mine"


def test_alarms_and_strays_stand_out(api, lab, admin):
    lab.ready()
    api.post("/tpus/bert/release")
    api.post("/strays/sweep")
    lab.run_until(lambda: api.items("/strays"))
    assert not admin.get("/").html.select("[role=alert]")
    lab.outage("10m")

    page = admin.get("/")

    assert api.items("/alarms")[0]["message"].replace("`", "") in text(page, "[role=alert]")
    assert "1 stray" in text(page, ".notice")


def test_a_long_fleet_comes_in_pages_and_takes_no_more_queries(lab, admin):
    queries = []
    event.listen(lab.context.database.engine, "before_cursor_execute", lambda *_: queries.append(1))

    def cost():
        queries.clear()
        admin.get("/")
        return len(queries)

    lab.ask()
    for_one = cost()
    for number in range(forms.PAGE_SIZE):
        lab.ask(name=f"run-{number}")

    assert cost() == for_one
    assert names(admin.get("/").click("Next page")) == ["bert"]
