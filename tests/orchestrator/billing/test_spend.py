import csv
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from orchestrator.billing import ledger
from orchestrator.billing.spend import as_csv, spend
from orchestrator.db.tables.core import charges
from orchestrator.tpus import commands
from tpuyard.models.spend import SpendQuery

EVENING = datetime(2030, 1, 5, 22, tzinfo=UTC)


def charge(lab, owner="ada", hours=1, hourly=10.0, times=1, **labels):
    row = {"owner": owner, "labels": labels, "chips": 4, "hourly": hourly, "started_at": EVENING}
    row["ended_at"] = EVENING + timedelta(hours=hours)
    with lab.context.database.write() as connection:
        connection.execute(
            charges.insert(), [row | {"id": f"chg_{lab.random.random()}"} for _ in range(times)]
        )


def costs(lab, **query):
    return {row.key: row.estimated_cost for row in spend(lab.context, SpendQuery(**query)).items}


@pytest.mark.parametrize("rolled_up", [False, True])
def test_by_owner_label_and_day(lab, rolled_up):
    charge(lab, hours=5, team="nlp")
    charge(lab, "bo", team="vision")
    charge(lab, "bo", hourly=7)
    if rolled_up:
        ledger.roll_up(lab.context)

    assert list(costs(lab).items()) == [("ada", 50), ("bo", 17)]
    assert costs(lab, by="label", label="team") == {"nlp": 50, "vision": 10, None: 7}
    assert costs(lab, by="label", label="team", owner="ada") == {"nlp": 50}
    assert costs(lab, by="day", since="2030-01-05") == {"2030-01-05": 37, "2030-01-06": 30, "2030-01-07": 0}
    assert costs(lab, until="2030-01-05") == {"ada": 20, "bo": 17}


@pytest.mark.parametrize("rolled_up", [False, True])
def test_an_unknown_price_is_never_zero(lab, rolled_up):
    charge(lab)
    charge(lab, hourly=None, hours=2)
    charge(lab, "grant", hourly=0)
    if rolled_up:
        ledger.roll_up(lab.context)
    assert costs(lab) == {"ada": None, "grant": 0}
    total = spend(lab.context, SpendQuery()).total
    assert dict(total) == {
        "estimated_cost": None,
        "known_cost": 10,
        "chip_hours": 16,
        "unpriced_chip_hours": 8,
        "saved": 0,
    }


def test_it_follows_a_tpu_while_it_bills_and_outlives_it(make_lab):
    lab = make_lab(poll_interval="20s", retention="1d")
    lab.ready(ttl="never", slices=2)
    lab.outage("2h")
    assert costs(lab) == {"admin": pytest.approx(2 * 2 * 8 * 2.70, abs=0.01)}
    cost = lab.until("deleted", lab.delete().tpu.id).estimated_cost
    lab.outage("2d")
    lab.step()
    assert costs(lab) == {"admin": pytest.approx(cost, abs=0.001)}


def test_each_charge_counts_once_while_several_workers_roll_up(lab, monkeypatch):
    monkeypatch.setattr(ledger, "BATCH", 7)
    charge(lab, times=100)
    with ThreadPoolExecutor(3) as pool:
        rolling = [pool.submit(ledger.roll_up, lab.context) for _ in range(3)]
        seen = [costs(lab)["ada"] for _ in range(10)]
    assert [future.result() for future in rolling] and {*seen, costs(lab)["ada"]} == {1000}


def test_a_roll_up_between_two_queries_of_a_report_loses_nothing(lab):
    charge(lab)
    waiting = [lab.open()]

    @event.listens_for(lab.context.database.engine, "after_cursor_execute")
    def interfere(connection, cursor, statement, *_):
        if "spend_days" in statement and waiting:
            other = waiting.pop()
            ledger.roll_up(other)
            other.database.engine.dispose()

    assert costs(lab) == {"ada": 10} and not waiting


def test_formulas_stay_text_in_the_export(lab):
    charge(lab, '=HYPERLINK("x"),1', hours=2)
    charge(lab, "-2+3", hourly=None)
    assert list(csv.reader(as_csv(lab.context, SpendQuery()).splitlines())) == [
        ["owner", "estimated_cost", "known_cost", "chip_hours", "unpriced_chip_hours", "saved"],
        ['\'=HYPERLINK("x"),1', "20.0", "20.0", "8.0", "0.0", "0.0"],
        ["'-2+3", "unknown", "0.0", "4.0", "4.0", "0.0"],
    ]


@pytest.mark.parametrize("stage", ["running", "charged", "rolled up"])
def test_by_two_things_at_once_across_a_months_end(lab, api, stage):
    lab.clock.now = datetime(2030, 1, 31, 22, tzinfo=UTC)
    api.post("/offers", {"name": "deal", "accelerator_type": "v6e-8", "price": 1})
    lab.ask(labels={"team": "nlp"}, ttl="9h")
    lab.ready(name="small", accelerator_type="v6e-4", ttl="9h")
    lab.until("ready")
    lab.outage("3h")
    if stage != "running":
        for name in ("bert", "small"):
            lab.do(commands.release, name)
    if stage == "rolled up":
        ledger.roll_up(lab.context)

    def rows(by, **query):
        items = spend(lab.context, SpendQuery(by=by, **query)).items
        return [(*row.group, round(row.known_cost), round(row.saved)) for row in items]

    assert rows("month")[-3:] == [("2029-12", 0, 0), ("2030-01", 38, 27), ("2030-02", 19, 14)]
    assert rows("type,offer") == [("v6e-4", None, 32, 0), ("v6e-8", "deal", 24, 41)]
    assert rows("owner,day", since="2030-02-01") == [("admin", "2030-02-01", 19, 14)]
    assert rows("month,label", label="team", until="2030-01-31") == [
        ("2030-01", None, 22, 0),
        ("2030-01", "nlp", 16, 27),
    ]
    assert as_csv(lab.context, SpendQuery(by="label,type", label="team")).startswith('"team","type","est')


@pytest.mark.parametrize("by", ["zone", "owner,owner", "day,month", "owner,type,offer", "owner,label", ""])
def test_what_cannot_make_rows_is_refused(api, by):
    assert api.get("/spend", by=by or ",").status_code == 422
