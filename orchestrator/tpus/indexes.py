"""The tables that repeat a TPU's labels, waits, claims and money, where a query can reach them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam

from orchestrator.billing import balances, rates
from orchestrator.db.tables.core import labels
from orchestrator.db.tables.placement import waits
from orchestrator.db.tables.records import ChargeRecord, TpuRecord
from orchestrator.limits import usage
from orchestrator.model.claims import Claim
from orchestrator.model.money import Commitment, Meter
from orchestrator.model.waits import WAITLIST_KEY, Wait

Rows = list[dict[str, Any]]


class Index(NamedTuple):
    table: Table
    rows_of: Callable[[TpuRecord], Rows]


class Money(NamedTuple):
    """What the sums of money hold of one TPU."""

    owner: str
    labels: dict[str, str]
    meters: tuple[Meter, ...] = ()
    commitment: Commitment | None = None


def _money_of(tpu: TpuRecord) -> Money:
    return Money(tpu.owner, tpu.request.labels, tpu.meters, tpu.commitment)


def _row_of(wait: Wait, tpu: TpuRecord) -> dict[str, Any]:
    return {name: getattr(wait, name) for name in (*WAITLIST_KEY, "chips")} | {"owner": tpu.owner}


_INDEXES = [
    Index(labels, lambda tpu: [{"key": key, "value": value} for key, value in tpu.request.labels.items()]),
    Index(waits, lambda tpu: [_row_of(wait, tpu) for wait in tpu.waits]),
]
_DELETES = {table: table.delete().where(table.c.tpu_id.in_(bindparam("ids"))) for table, _ in _INDEXES}
_INSERTS = {table: table.insert() for table, _ in _INDEXES}


class Indexes:
    """Keeps those tables in step with the TPUs of one transaction."""

    def __init__(self) -> None:
        self._stored: dict[tuple[Table, str], Rows] = {}
        self._claims: dict[str, tuple[str, tuple[Claim, ...]]] = {}
        self._money: dict[str, Money] = {}

    def remember(self, tpus: list[TpuRecord]) -> None:
        """Notes that the tables agree with these TPUs as they are now."""
        self._stored |= {(table, tpu.id): rows_of(tpu) for tpu in tpus for table, rows_of in _INDEXES}
        self._claims |= {tpu.id: (tpu.owner, tpu.claims) for tpu in tpus}
        self._money |= {tpu.id: _money_of(tpu) for tpu in tpus}

    def save(self, connection: Connection, tpus: list[TpuRecord], charges: list[ChargeRecord]) -> None:
        chips = usage.Chips()
        for tpu in tpus:
            if (counted := self._claims.get(tpu.id, (tpu.owner, ()))) != (tpu.owner, tpu.claims):
                chips.subtract(usage.of_claims(*counted))
                chips.update(usage.of_claims(tpu.owner, tpu.claims))
                self._claims[tpu.id] = tpu.owner, tpu.claims
        usage.add(connection, chips)
        self._save_money(connection, tpus, charges)
        for table, rows_of in _INDEXES:
            outdated, new = [], []
            for tpu in tpus:
                rows, before = rows_of(tpu), self._stored.get((table, tpu.id), [])
                if rows != before:
                    outdated += [tpu.id] if before else []
                    new += [row | {"tpu_id": tpu.id} for row in rows]
                    self._stored[table, tpu.id] = rows
            if outdated:
                connection.execute(_DELETES[table], {"ids": outdated})
            if new:
                connection.execute(_INSERTS[table], new)

    def _save_money(self, connection: Connection, tpus: list[TpuRecord], charges: list[ChargeRecord]) -> None:
        by_month, by_day = balances.Changes(), rates.Changes()
        for charge in charges:
            by_month.update(balances.of_charge(charge))
        for tpu in tpus:
            old, new = self._money.get(tpu.id, Money(tpu.owner, tpu.request.labels)), _money_of(tpu)
            if old != new:
                by_month.subtract(balances.of_tpu(old.owner, tpu.created_at, old.meters, old.commitment))
                by_month.update(balances.of_tpu(new.owner, tpu.created_at, new.meters, new.commitment))
                by_day.subtract(rates.of_tpu(old.owner, old.labels, old.meters))
                by_day.update(rates.of_tpu(new.owner, new.labels, new.meters))
                self._money[tpu.id] = new
        balances.add(connection, by_month)
        rates.add(connection, by_day)
