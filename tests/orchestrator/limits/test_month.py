"""A lab's month: three users who ask for all that they can get, a grant that ends midway, and paid spot."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from sqlalchemy import func, select

from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.installation import liveness
from tests.support.lab import OTHER_ZONE as PAID_ZONE
from tests.support.lab import ZONE as GRANT_ZONE
from tests.support.web import Api

START, GRANT_ENDS, END = (datetime(2030, *day, tzinfo=UTC) for day in [(3, 1), (3, 15, 12), (4, 1)])
BUDGETS = {"ada": 900, "bo": 500, "cy": 200}
SPOT_PRICE, CHIPS = 0.5, 8
DAY = timedelta(days=1)


def pass_time(lab, until):
    """Steps while anything is changing, and skips the hours in which the service would only watch."""
    changing = select(func.count(attempts.c.watch_from)).where(attempts.c.closed_at.is_(None))
    next_due = select(func.min(tpus.c.due_at))
    while lab.clock.now < until:
        lab.step()
        with lab.context.database.write() as connection:
            if not connection.scalar(changing):
                lab.clock.now = max(lab.clock.now, min(until, connection.scalar(next_due) or until))
                connection.execute(liveness.update().values(at=lab.clock.now))


def test_a_labs_month(make_lab):
    lab, random = make_lab(poll_interval="30s", sweep_interval="30d", retention="90d"), Random(1)
    lab.clock.now = START
    admin = Api(lab)
    admin.post("/offers", {"name": "trc", "zone": GRANT_ZONE, "price": 0, "until": GRANT_ENDS.isoformat()})
    admin.post(
        "/offers", {"name": "paid", "zone": PAID_ZONE, "provisioning_model": "spot", "price": SPOT_PRICE}
    )
    users = {name: admin.user(name, budget=budget) for name, budget in BUDGETS.items()}
    answers = Counter()

    for day in range(1, 30, 2):
        pass_time(lab, START + day * DAY)
        for name, user in users.items():
            paid = {"zones": [PAID_ZONE], "provisioning_model": "spot", "on_preemption": "recreate"}
            wishes = [{"zones": [GRANT_ZONE], "ttl": "3d"}] if day % 4 == 1 else []
            # Each asks for a day, or else for all that is left.
            hours = min(24, user.get("/me").json["left"] / (SPOT_PRICE * CHIPS))
            for wish in [*wishes, paid | {"ttl": f"{max(10, int(hours * 60))}m"}]:
                kind = "paid" if "on_preemption" in wish else "trc"
                answers[kind, user.ask(name=f"{name}-{kind}-{day}", **wish).status_code] += 1
        pass_time(lab, lab.clock.now + timedelta(hours=random.uniform(1, 5)))
        if spot := [node for node in lab.cloud.nodes() if PAID_ZONE in node.name]:
            lab.cloud.preempt(random.choice(spot).name)
            lab.run("5m")
        for name, user in users.items():
            answers["extend", user.post(f"/tpus/{name}-paid-{day}/extend", {"by": "6h"}).status_code] += 1
    pass_time(lab, END - DAY / 24)

    assert all(answers[kind, 403] for kind in ("trc", "paid", "extend")), answers
    assert answers["extend", 200]
    assert lab.hardware() == []
    on_grant = [each for each in lab.cloud.history() if each.chips and GRANT_ZONE in each.name]
    left_at = max(each.time for each in on_grant if each.what == "DELETING")
    assert GRANT_ENDS.timestamp() - 120 < left_at <= GRANT_ENDS.timestamp()
    assert max(each.time for each in on_grant if each.what == "READY") < left_at

    truth = Counter()
    for node, hours in lab.cloud.chip_hours().items():
        owner, offer, *_ = node.rpartition("/")[2].split("-")
        truth[owner, offer] += hours
    report = {tuple(row["group"]): row for row in admin.items("/spend", by="owner,offer", since="2030-03-01")}
    assert {key: row["chip_hours"] for key, row in report.items()} == pytest.approx(truth, rel=0.002)
    months = {tuple(row["group"]): row["estimated_cost"] for row in admin.items("/spend", by="owner,month")}
    for name, budget in BUDGETS.items():
        cost = truth[name, "paid"] * SPOT_PRICE
        assert 0.98 * budget < cost <= budget + SPOT_PRICE * CHIPS / 4
        assert users[name].get("/me").json["spent"] == pytest.approx(months[name, "2030-03"], abs=0.01)
        assert months[name, "2030-03"] == pytest.approx(cost, rel=0.002)
        assert report[name, "trc"]["saved"] == pytest.approx(truth[name, "trc"] * 2.7, rel=0.002)
