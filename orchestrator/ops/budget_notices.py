"""Tells of each user who has spent most of their budget: once a month, and again if the budget changes."""

from orchestrator.accounts import audit
from orchestrator.billing.balances import month_of
from orchestrator.context import Context
from orchestrator.db.tables.people import users
from orchestrator.limits import budgets
from orchestrator.tpus import outbox
from orchestrator.tpus.unit_of_work import unit_of_work
from tpuyard.models.people import LOW_BUDGET


def announce(context: Context) -> None:
    with context.database.read() as connection:
        now = context.clock()
        everybodys = budgets.everybodys(connection, now)
    for budget in everybodys:
        if not budget.budget or budget.spent < LOW_BUDGET * budget.budget:
            continue
        notice = f"{month_of(now):%Y-%m} {budget.budget}"
        untold = (
            users.update().filter_by(name=budget.name).where(users.c.budget_notice.is_distinct_from(notice))
        )
        with unit_of_work(context) as tx:
            if tx.connection.execute(untold.values(budget_notice=notice)).rowcount:
                event = audit.record(tx, "budget.low", budget.in_words())
                outbox.send(tx, None, event, event.message, budget, budget.name, "/spend")
