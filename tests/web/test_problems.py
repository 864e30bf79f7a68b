from sqlalchemy import create_engine

from orchestrator.tpus import queries
from tests.support.web import refused


def test_a_database_that_is_down_gives_503(api, lab, tmp_path, monkeypatch):
    monkeypatch.setattr(
        lab.context.database, "engine", create_engine(f"sqlite:///{tmp_path}/gone/tpuyard.db")
    )
    for reply in (api.ask(), api.client.get("/readyz")):
        assert "database" in refused(reply, 503)
        assert reply.headers["Retry-After"]
    assert api.client.get("/healthz").status_code == 200


def test_a_bug_gives_a_problem_that_tells_nothing_of_it(api, monkeypatch):
    monkeypatch.setattr(queries, "tpus", lambda *_: {}["s3cret"])
    assert "s3cret" not in refused(api.get("/tpus"), 500)


def test_unknown_paths_and_methods_give_problems(api):
    assert "has no /api/v1/nothing" in refused(api.get("/nothing"), 404)
    reply = api.put("/tpus")
    assert "takes GET, POST, not PUT" in refused(reply, 405)
    assert "goes to /hooks/train" in refused(api.post("/hooks/train"), 405)
    assert {"GET", "POST"} <= set(reply.allow)
