import json

import pytest

from orchestrator.tpus import commands, queries
from tests.support.lab import ADMIN
from tpuyard.models.queries import JobQuery, TpuQuery


@pytest.mark.parametrize("few", [1, 3, 100])
def test_rare_and_common_labels_find_the_same_tpus(lab, monkeypatch, few):
    monkeypatch.setattr(queries, "FEW", few)
    for name, team, size in ["axs", "bxl", "cyl", "dxl"]:
        lab.ask(name=name, labels={"team": team, "size": size})

    def named(*labels):
        return "".join(
            t.name for t in lab.read(queries.tpus, ADMIN, TpuQuery(label=labels), lab.clock()).items
        )

    assert [named("team=x"), named("team=x", "size=s"), named("size=l", "team=x")] == ["dba", "a", "db"]
    assert not named("team=z")


def test_jobs_are_found_by_any_kind_and_state(lab):
    lab.ready()
    lab.do(commands.act, "bert", "stop")

    def kinds(**wanted):
        return [job.kind for job in lab.read(queries.jobs, JobQuery(**wanted)).items]

    assert kinds(kind="stop") == kinds(state="queued") == kinds(kind="stop", state="queued") == ["stop"]
    assert kinds(kind="provision") == kinds(state="succeeded") == ["provision"]
    assert kinds(kind="stop", state="succeeded") == kinds(kind="provision", state="queued") == []


def test_a_page_of_large_tpus_ends_early_and_the_next_goes_on(api):
    names = [f"tpu-{number}" for number in range(20)]
    for name in names:
        api.ask(name=name, metadata={"a": "é" * 100_000, "b": "x" * 200_000})
    api.post(
        "/cleanup-rules",
        {"name": "night", "cron": "0 22 * * *", "action": "delete", "match": {"owner": "admin"}},
    )

    for path in ("/tpus", "/cleanup-rules/night/preview"):
        found, cursor = [], ""
        while cursor is not None:
            page = api.get(path, cursor=cursor).json
            assert len(json.dumps(page, ensure_ascii=False).encode()) < 4 * 2**20 + 100_000
            found, cursor = found + [tpu["name"] for tpu in page["items"]], page["next"]
        assert found == names[::-1]
    assert "cursor=" in api.browser().get("/").text


def test_a_tpu_that_is_larger_than_a_page_has_a_page_of_its_own(api, monkeypatch):
    monkeypatch.setattr(queries, "PAGE_BYTES", 1)
    first, second = (api.ask(name=name).json["tpu"]["id"] for name in "ab")
    pages = [api.get("/tpus", cursor=cursor).json for cursor in ("", second)]
    assert [([tpu["id"] for tpu in page["items"]], page["next"]) for page in pages] == [
        ([second], second),
        ([first], None),
    ]
