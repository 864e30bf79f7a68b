from sqlalchemy import func, select

from orchestrator.db.tables import core
from orchestrator.db.tables.hooks import deliveries
from orchestrator.db.tables.installation import installation
from orchestrator.db.tables.people import usage
from orchestrator.model.ids import new_id
from orchestrator.ops import retention
from orchestrator.tpus import outbox
from orchestrator.tpus.unit_of_work import unit_of_work


def counts(lab, *tables):
    return [lab.read(lambda c, t=table: c.scalar(select(func.count()).select_from(t))) for table in tables]


def history(lab, name):
    lab.until("ready", lab.ask(name=name, key=name, labels={"a": "b"}).id)
    lab.until("deleted", lab.delete(name).tpu.id)
    with unit_of_work(lab.context) as tx:
        outbox.announce(tx, "something.happened", name)
        delivery = {"hook": "h", "at": tx.now, "outcome": "ignored", "reason": ""}
        tx.connection.execute(deliveries.insert(), delivery | {"id": new_id("dlv", tx.now, lab.random)})


def test_what_is_older_than_the_retention_goes_in_batches_and_keys_stay(make_lab, monkeypatch):
    lab = make_lab(poll_interval="20s", retention="30d")
    monkeypatch.setattr(retention, "BATCH", 2)
    lab.ready(ttl="never")
    for name in "abc":
        history(lab, name)
    lab.outage("29d")
    history(lab, "recent")
    assert counts(lab, core.tpus) == [5]
    lab.outage("2d")
    lab.step()

    assert counts(lab, core.tpus, core.jobs, core.labels, deliveries) == [2, 3, 1, 1]
    assert counts(lab, core.attempts, core.idempotency_keys) == [5, 4]
    events = lab.read(lambda c: c.execute(select(core.events)).all())
    assert {event.tpu_id for event in events} == {lab.tpu().id, lab.tpu("recent").id, None}
    assert [event.message for event in events if not event.tpu_id] == ["recent"]


def test_nothing_is_pruned_after_a_restore(make_lab):
    lab = make_lab(poll_interval="20s", retention="1d")
    history(lab, "a")
    with lab.context.database.write() as connection:
        connection.execute(installation.update().values(restored_at=lab.clock.now))
    lab.outage("2d")
    retention.prune(lab.context)
    assert counts(lab, core.tpus, deliveries) == [1, 1]


def test_only_live_tpus_keep_their_claims_on_offers(api, lab):
    api.post("/offers", {"max_chips": 16})
    lab.ask()
    history(lab, "a")
    retention.prune(lab.context)
    assert counts(lab, core.tpus, usage) == [2, 1]
    assert api.items("/offers")[0]["chips_held"] == 8
