import pytest

from orchestrator.runs import logs, secrets
from tests.support.lab import REQUEST
from tests.support.pages import error_at, send, text, visitor


@pytest.fixture
def lab(make_lab):
    return make_lab(host_url="https://yard.example")


def test_a_log_stays_text_and_is_read_a_screen_at_a_time(lab, api):
    [run] = api.post("/runs", REQUEST | {"command": "echo '<b>'"}).json["items"]
    with lab.context.transaction() as tx:
        logs.append(tx, run["id"], 1, 0, 0, b"first\n")
        logs.append(tx, run["id"], 1, 1, 0, b"filler\n" * 10_000)
        logs.append(tx, run["id"], 1, 0, 6, b"\x1b[1m<script>x</script>\x1b[0m \x1b]0;t\x07\xff unfinished")
    page = visitor(api).get("/runs").click("bert")
    assert text(page, "#log").endswith("<script>x</script> \\x1b]0;t\\x07\ufffd unfinished")
    assert not page.html.select("main script, main b") and "first" not in text(page, "#log")
    assert text(page.click("Earlier lines"), "#log") == "first"
    assert "filler" not in text(visitor(api).get("/runs/bert?worker=0"), "#log")
    assert "Worker" in text(visitor(api).get("/runs/bert?worker=x", status=422), ".notice")


def test_a_sweep_shows_its_progress_and_is_cancelled_by_its_owner(api):
    api.post("/runs", REQUEST | {"name": "lr", "command": "train", "count": 3, "parallel": 1})
    browser = visitor(api)
    send(browser.get("/runs/lr-2").click("Cancel"))
    assert "1 of 3 runs ended" in text(page := browser.get("/sweeps/lr"))
    assert "Cancel all" not in text(visitor(api.member).get("/sweeps/lr"))
    assert "3 of 3 runs ended" in text(send(page.click("Cancel all")).follow())


def test_a_secret_is_stored_and_removed_and_never_shown(lab, api):
    form = visitor(api.member).get("/secrets").click("New secret")
    refused = send(form, {"name": "1st", "value": "hunter2"}, status=422)
    assert error_at(refused, "name") and "hunter2" not in refused.text
    page = send(form, {"name": "KEY", "value": "hunter2\r\nmore\r\n"}).follow()
    assert "KEY" in text(page, "table") and "hunter2" not in page.text + page.click("Replace").text
    with lab.context.database.read() as connection:
        assert secrets.reveal(connection, lab.settings, "member", ["KEY"]) == {"KEY": "hunter2\nmore"}
    assert "no secrets" in text(send(page.click("Remove")).follow())


def test_a_run_links_to_its_own_sweep_and_not_to_a_later_namesake(lab, api):
    sweep = REQUEST | {"name": "lr", "command": "train", "parallel": 1}
    first = api.post("/runs", sweep | {"count": 2}).json["items"][0]
    api.delete("/runs/lr")
    lab.run("2m")
    api.post("/runs", sweep | {"count": 3})
    assert "2 of 2 runs ended" in text(visitor(api).get(f"/runs/{first['id']}").click("Its sweep"))


def test_cancelling_a_sweep_spares_a_later_run_of_its_name(lab, api):
    api.post("/runs", REQUEST | {"name": "lr", "command": "train", "count": 2, "parallel": 1})
    lab.run("1s")
    api.member.ask(name="lr", command="train")
    page = send(visitor(api).get("/sweeps/lr").click("Cancel all")).follow()
    assert api.get("/runs/lr").json["state"] != "cancelled" and "2 of 2 runs ended" in text(page)
