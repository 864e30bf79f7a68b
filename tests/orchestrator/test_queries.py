import pytest

from orchestrator import commands, queries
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
