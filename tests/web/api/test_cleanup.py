import pytest

RULE = {"name": "nightly", "cron": "0 22 * * *", "action": "delete", "match": {"labels": {"env": "dev"}}}


def test_a_rule_is_created_read_changed_and_deleted(api):
    created = api.post(
        "/cleanup-rules", RULE | {"timezone": " europe/berlin", "cron": " 0  22 * * mon-fri\n"}
    )
    assert (created.status_code, created.json["timezone"]) == (201, "Europe/Berlin")
    assert created.json["next_run_at"] == "2030-01-07T21:00:00Z"
    assert created.json["schedule"] == "At 22:00 on Monday through Friday"
    assert api.post("/cleanup-rules", RULE).status_code == 409
    assert api.viewer.items("/cleanup-rules") == [created.json]

    assert api.patch("/cleanup-rules/nightly", {"cron": "0 0 30 2 *"}).status_code == 422
    changed = api.patch("/cleanup-rules/Nightly", {"timezone": "UTC", "match": {"owner": "ada"}}).json
    assert (changed["next_run_at"], changed["match"]["labels"]) == ("2030-01-07T22:00:00Z", None)
    assert api.get("/cleanup-rules/nightly").json == changed
    assert api.member.post("/cleanup-rules/nightly/run").status_code == 403
    assert api.delete("/cleanup-rules/nightly").status_code == 204
    assert api.post("/cleanup-rules/nightly/run").status_code == 404


def test_a_bad_rule_is_refused_with_its_field(api):
    for field, value in [
        ("match", {}),
        ("match", {"labels": {}}),
        ("match", {"labels": {}, "owner": "ada"}),
        ("match", {"owner": ""}),
        ("match", {"older_than": "0s"}),
        ("cron", "every day"),
        ("cron", "0 0 31 2 *"),
        ("timezone", "Mars/Olympus"),
        ("timezone", "../etc"),
        ("action", "explode"),
    ]:
        for path in ("/cleanup-rules", "/cleanup-rules/-/preview"):
            reply = api.post(path, RULE | {field: value})
            assert (reply.status_code, [name.split(".")[0] for name in reply.json["errors"]]) == (
                422,
                [field],
            )


@pytest.mark.parametrize("saved", [False, True])
def test_a_preview_lists_what_a_run_then_touches(api, lab, saved):
    rule = RULE | {"match": {"owner": "member", "older_than": "1h"}}
    for name in "abcde":
        api.member.ask(name=name, protected=name in "bcd")
    api.ask(name="admins")
    lab.outage("2h")
    api.member.ask(name="young")

    def preview(query):
        if saved:
            return api.call("GET", f"/cleanup-rules/nightly/preview?limit=1&{query}").json
        return api.post(f"/cleanup-rules/-/preview?limit=1&{query}", rule).json

    if saved:
        api.post("/cleanup-rules", rule)
    first = preview("")
    second = preview(f"cursor={first['next']}")
    assert [tpu["name"] for tpu in first["items"] + second["items"]] == ["e", "a"] and not second["next"]
    assert not api.items("/tpus", state="deleting")

    api.post("/cleanup-rules", rule)
    assert api.post("/cleanup-rules/nightly/run").json["touched"] == 2
    assert [tpu["name"] for tpu in api.items("/tpus", state="deleting")] == ["e", "a"]


def test_a_preview_of_stop_says_what_it_would_skip(api):
    api.ask(labels={"env": "dev"})
    preview = api.post("/cleanup-rules/-/preview", RULE | {"action": "stop"}).json
    assert (preview["items"], [each["name"] for each in preview["skipped"]]) == ([], ["bert"])


def test_a_preview_names_each_protected_match_on_one_of_its_pages(api):
    for name in "abcde":
        api.ask(name=name, labels={"env": "dev"}, protected=name in "ace")
    first = api.post("/cleanup-rules/-/preview?limit=1", RULE).json
    second = api.post(f"/cleanup-rules/-/preview?limit=1&cursor={first['next']}", RULE).json
    assert [[each["name"] for each in page["skipped"]] for page in (first, second)] == [["e", "c"], ["a"]]


def test_saving_a_rule_answers_with_its_next_times(api):
    made = api.post("/cleanup-rules", RULE | {"cron": "0 22 * * * *"}).json
    assert made["next_runs"] == [f"2030-01-07T{hour:02}:22:00Z" for hour in range(9, 14)]
    changed = api.patch("/cleanup-rules/nightly", {"cron": "0 22 * * *"}).json
    assert changed["next_runs"] == [f"2030-01-{day:02}T22:00:00Z" for day in range(7, 12)]
