import pytest
from kombu.exceptions import OperationalError as KombuError
from redis import TimeoutError as RedisTimeout
from sqlalchemy.exc import InternalError, OperationalError
from structlog.testing import capture_logs

from orchestrator.reconcile import step
from workers.broker import create_celery
from workers.worker import Worker


@pytest.mark.parametrize(
    ("error", "event"),
    [
        (OperationalError("SELECT 1", {}, Exception("refused")), "database.unavailable"),
        (InternalError("SELECT 1", {}, Exception("idle in transaction")), "database.unavailable"),
        (KombuError("refused"), "broker.unreachable"),
        (RedisTimeout("silent"), "broker.unreachable"),
        (KeyError("a bug"), "task.failed"),
    ],
)
def test_an_outage_is_one_warning_and_only_a_bug_is_a_failure(lab, exceptions, error, event):
    def task():
        raise error

    worker = Worker(create_celery(lab.settings), lab.context)
    with capture_logs() as logs:
        worker._run("task", task)
    assert [line["event"] for line in logs] == [event]
    if event == "task.failed":
        exceptions.remove(error)


def test_an_outage_is_not_blamed_on_a_zones_tpus(lab, monkeypatch):
    def away(context):
        raise OperationalError("SELECT 1", {}, Exception("refused"))

    lab.ask()
    lab.work()
    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(step, "unit_of_work", away)
        lab.until("ready")
    lab.until("ready", within="20s")
    assert not lab.events(type="call.failed")
