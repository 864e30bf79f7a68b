from tests.support.lab import ZONE
from tests.support.pages import error_at, form_of, send, text, visitor


def test_a_budget_is_set_shown_and_warned_of(api):
    admin, ada = visitor(api), api.user("ada")
    send(admin.get("/defaults"), {"budget": "50"})
    assert ada.get("/me").json["budget"] == 50
    send(admin.get("/users/ada/edit"), {"budget": "100"})
    assert "$100.00" in text(admin.get("/users"))
    ada.ask()

    browser = visitor(ada)
    assert "$86.40 is committed to TPUs, and $13.60 is left" in text(browser.get("/"))
    assert "$13.60 is left of your budget" in text(browser.get("/tpus/new"))
    for each in (admin, browser):
        assert "ada $100.00 $0.00 $86.40 $13.60" in text(each.get("/spend"))


def test_a_grant_is_made_shown_and_reported(api, lab):
    admin, grant = visitor(api), {"name": "trc", "zone": ZONE, "price": "0"}
    assert error_at(send(admin.get("/offers/new"), grant | {"until": "spring"}), "until")
    saved = send(admin.get("/offers/new"), grant | {"until": "2030-01-07 12:00"}).follow()
    assert f"Saved the offer of any type in demo/{ZONE} (trc)." in text(saved)
    (offer,) = api.items("/offers")
    send(admin.get(f"/offers/{offer['id']}/edit"), {"max_chips": "8"})
    assert api.items("/offers")[0]["until"] == "2030-01-07T12:00:00Z"
    assert "trc" in text(admin.get("/offers"))
    assert "The offer trc ends at 2030-01-07 12:00 UTC" in text(admin.get("/tpus/new"))
    lab.ready()
    lab.outage("1h")
    assert "Its offer ends" in text(admin.get("/tpus/bert"))

    page = send(admin.get("/spend"), {"by": "offer", "then": "month"})
    assert text(page, ".stacks tbody") == "trc 2030-01 8.0 $0.00 $21.60"
    assert page.click("CSV by offer and month").text == api.get("/spend.csv", by="offer,month").text


def test_a_mistake_in_a_report_is_put_in_words_that_fit_the_form(admin):
    page = admin.get("/spend")
    assert error_at(send(page, {"by": "label"}), "label").startswith("is required to split by label")
    assert error_at(send(page, {"by": "owner", "since": "2031-01-01"}), "since").startswith(
        "must not be after the last day"
    )


def test_the_by_box_says_what_the_report_is_split_by(admin):
    assert form_of(admin.get("/spend"))["by"].value == "owner"
    assert form_of(admin.get("/spend?label=team"))["by"].value == "label"
