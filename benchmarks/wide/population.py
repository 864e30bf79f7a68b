"""A year of a busy lab. A few TPUs go through the real service, and their rows are copied in bulk."""

from datetime import timedelta

from sqlalchemy import Column, MetaData, String, Table, bindparam, func, select

from emulator.inprocess import InProcessChannel
from orchestrator.accounts import users
from orchestrator.billing import balances, rates
from orchestrator.billing.ledger import roll_up
from orchestrator.db.tables import core, hooks, placement
from orchestrator.limits import usage
from orchestrator.model.actor import Actor
from orchestrator.model.ids import id_floor
from orchestrator.tpus import commands
from tests.support.emulated import client_on, node_spec
from tests.support.lab import OTHER_ZONE as CROWDED_ZONE
from tests.support.lab import THIRD_ZONE as EMPTY_ZONE
from tpuyard.models.people import NewUser, Role

OWNERS, TEAMS, TPUS_PER_RUN = 50, 8, 20
TABLES = [core.tpus, core.attempts, core.jobs, core.operations, core.events, core.labels]

# An original has "some-name" and the like wherever each copy has a value of its own.
BLANKS = ("name", "owner", "team", "run")
OWNER = Actor("some-owner", Role.ADMIN)
LABELS = {"env": "prod", "team": "some-team", "run": "some-run"}

copies = Table(
    "copies",
    MetaData(),
    *(Column(name, String) for name in ("original", "stamp", *BLANKS)),
    Column("moment", core.tpus.c.created_at.type),
    prefixes=["TEMPORARY"],
)


class Population:
    def __init__(self, lab):
        self.lab, self.began, self.live = lab, lab.clock.now, 2
        lab.do(users.add_if_new, NewUser(name=OWNER.name, role=OWNER.role))
        lab.cloud.stock_out(EMPTY_ZONE)
        self.deleted = lab.until("ready", self._ask("d", zones=[EMPTY_ZONE, CROWDED_ZONE])).id
        lab.do(commands.extend, self.deleted, "1h", actor=OWNER)
        lab.do(commands.delete, self.deleted, actor=OWNER)
        lab.until("deleted", self.deleted)
        self.failed = lab.until("failed", self._ask("f", zones=[EMPTY_ZONE], max_wait="10s")).id
        self.ready = lab.until("ready", self._ask("r", zones=[CROWDED_ZONE])).id
        self.waiting = self._ask("w", zones=[EMPTY_ZONE], max_wait="30d")
        lab.run("20s")

    def add_ended(self, count):
        """One in fifty failed. Each of the others came from a hook's delivery, and billed for four hours."""
        rows = [
            _row(n, self.deleted if n % 50 else self.failed, self.began - timedelta(365 - 360 * n / count))
            for n in range(count)
        ]
        self._copy(rows, TABLES)
        billed = [row for row in rows if row["original"] == self.deleted]
        with self.lab.context.database.write() as connection:
            connection.execute(core.charges.insert(), [_charge(row) for row in billed])
            connection.execute(hooks.deliveries.insert(), [_delivery(row) for row in billed])
        roll_up(self.lab.context)

    def grow_to(self, live):
        """One in ten waits for capacity. The others are ready, all in one zone."""
        first = self.began - timedelta(4)
        rows = [
            _row(10**7 + n, self.ready if n % 10 else self.waiting, first + timedelta(seconds=n))
            for n in range(self.live, live)
        ]
        self._copy(rows, [*TABLES, placement.waits])
        self._count_chips(rows)
        self._count_money(rows)
        self._build_nodes()
        self.live = live
        if not self.lab.context.database.is_sqlite:  # as autovacuum soon would
            with self.lab.context.database.read() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM ANALYZE")

    def _ask(self, letter, **fields):
        return self.lab.ask(OWNER, name=f"some-name-{letter}", labels=LABELS, ttl="30d", **fields).id

    def _copy(self, rows, tables):
        with self.lab.context.database.write() as connection:
            if not self.lab.context.database.is_sqlite:  # checking foreign keys would take most of the time
                connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
            copies.create(connection)
            connection.execute(copies.insert(), rows)
            for table in tables:
                columns = [column for column in table.c if column is not core.events.c.id]
                tpu_id = table.c.get("tpu_id", table.c.get("id"))
                originals = (
                    select(table).where(tpu_id.in_({row["original"] for row in rows})).cte("originals")
                ).prefix_with("MATERIALIZED")
                copied = select(*(_copied(originals.c[column.name]) for column in columns))
                copied = copied.where(originals.c[tpu_id.name] == copies.c.original).order_by(copies.c.stamp)
                connection.execute(table.insert().from_select(columns, copied))
            copies.drop(connection)

    def _count_chips(self, rows):
        originals = select(core.tpus.c.id, core.tpus.c.claims).where(
            core.tpus.c.id.in_([self.ready, self.waiting])
        )
        with self.lab.context.database.write() as connection:
            claims, chips = dict(connection.execute(originals).all()), usage.Chips()
            for row in rows:
                chips.update(usage.of_claims(row["owner"], claims[row["original"]]))
            usage.add(connection, chips)

    def _count_money(self, rows):
        originals = select(core.tpus).where(core.tpus.c.id.in_([self.ready, self.waiting]))
        by_month, by_day = balances.Changes(), rates.Changes()
        with self.lab.context.database.write() as connection:
            tpus = {tpu.id: tpu for tpu in connection.execute(originals)}
            for row in rows:
                tpu, labels = tpus[row["original"]], LABELS | {"team": row["team"], "run": row["run"]}
                by_month.update(balances.of_tpu(row["owner"], row["moment"], tpu.meters, tpu.commitment))
                by_day.update(rates.of_tpu(row["owner"], labels, tpu.meters))
            balances.add(connection, by_month)
            rates.add(connection, by_day)

    def _build_nodes(self):
        """Gives each new copy a node of its own, as if the service had made and seen it."""
        lab, attempts = self.lab, core.attempts
        original = select(attempts.c.uid).filter_by(tpu_id=self.ready, closed_at=None).scalar_subquery()
        query = (
            select(attempts).filter_by(uid=original, closed_at=None).where(attempts.c.tpu_id != self.ready)
        )
        with lab.context.database.read() as connection:
            ids = {attempt.name: attempt.id for attempt in connection.execute(query)}
        google, parent = client_on(InProcessChannel(lab.cloud)), f"projects/demo/locations/{CROWDED_ZONE}"
        for name in ids:
            google.create_node(parent=parent, node_id=name, node=node_spec())
        listing = lab.context.backends.tpu_api.reader.list_zone("demo", CROWDED_ZONE)
        seen = {ids[each.name]: listing.observation(each) for each in listing.addresses() if each.name in ids}
        rows = [
            {
                "of": id,
                "uid": observation.resource.uid,
                "seen": observation.resource,
                "digest": observation.digest,
            }
            for id, observation in seen.items()
        ]
        with lab.context.database.write() as connection:
            connection.execute(attempts.update().where(attempts.c.id == bindparam("of")), rows)


def _row(n, original, moment):
    return {
        "original": original,
        "stamp": id_floor("", moment),
        "moment": moment,
        "name": f"n{n}",
        "owner": f"user-{1 if n % 2 else n % (OWNERS - 1)}",  # one has half of them, and the last has none
        "team": f"team-{n % TEAMS}",
        "run": f"run-{n // TPUS_PER_RUN}",
    }


def _copied(column):
    if column.name in ("id", "tpu_id", "job_id", "operation_id"):  # its kind, a new time and its random end
        return func.substr(column, 1, 3).concat(copies.c.stamp).concat(func.substr(column, 19))
    if column.name in ("created_at", "at"):
        return copies.c.moment
    if column.name in ("name", "owner", "actor", "value", "request", "node_names"):
        for blank in BLANKS:
            column = func.replace(column, f"some-{blank}", copies.c[blank])
    return column


def _charge(row):
    labels = LABELS | {"team": row["team"], "run": row["run"]}
    stretch = {"started_at": row["moment"], "ended_at": row["moment"] + timedelta(hours=4)}
    hardware = {"accelerator_type": "v6e-8", "chips": 8, "hourly": 21.6, "list_hourly": 21.6}
    return {"id": row["stamp"], "owner": row["owner"], "labels": labels} | hardware | stretch


def _delivery(row):
    answer = {"outcome": "provisioned", "reason": "Asked for a TPU.", "key": row["name"]}
    return {"id": f"dlv{row['stamp']}", "hook": "token", "at": row["moment"]} | answer
