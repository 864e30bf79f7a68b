"""Give attempts their candidates, and waits and capacity real columns."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

BATCH = 1000
TIME = sa.DateTime(timezone=True)
# These count two cores to a chip.
BY_CORES = ("v2", "v3", "v4", "v5p")


def upgrade() -> None:
    _alter_tpus_and_attempts()
    _fill_in_candidates()
    _replace_shared_tables()
    _fill_in_waits()
    for name in ("prices", "line", "line_zones"):
        op.drop_column("tpus", name)


def _alter_tpus_and_attempts() -> None:
    for index in ("ix_tpus_line", "ix_tpus_line_zones", "ix_attempts_watched"):
        op.drop_index(index)
    op.alter_column("tpus", "lane", new_column_name="queue")
    op.alter_column("tpus", "deaths", new_column_name="early_preemptions")
    for name in ("candidates", "waits"):
        op.add_column("tpus", sa.Column(name, sa.Text(), nullable=False, server_default="[]"))

    op.alter_column("attempts", "unanswered", new_column_name="unanswered_creates")
    op.alter_column("attempts", "unseen", new_column_name="unseen_creates")
    op.add_column("attempts", sa.Column("candidate", sa.Text(), nullable=False, server_default=""))
    op.add_column("attempts", sa.Column("expected_at", TIME))
    op.add_column("attempts", sa.Column("watch_from", TIME))
    op.execute("UPDATE attempts SET watch_from = created_at WHERE busy AND closed_at IS NULL")
    op.execute("UPDATE attempts SET digest = NULL WHERE closed_at IS NULL")
    op.drop_column("attempts", "busy")
    for table in ("attempts", "operations"):
        op.add_column(table, sa.Column("api", sa.String(), nullable=False, server_default="tpu"))
    still_open = sa.text("closed_at IS NULL")
    op.create_index(
        "ix_attempts_watched",
        "attempts",
        ["project", "zone", "api", "watch_from"],
        sqlite_where=still_open,
        postgresql_where=still_open,
    )
    op.add_column("charges", sa.Column("accelerator_type", sa.String()))
    op.add_column("charges", sa.Column("offer_id", sa.String()))


def _fill_in_candidates() -> None:
    connection = op.get_bind()
    for rows in _batches("SELECT id, project, request, prices, setbacks FROM tpus"):
        values = []
        for tpu in rows:
            request, prices = json.loads(tpu.request), json.loads(tpu.prices)
            zones = request["zones"]
            candidates = [_candidate(request, tpu.project, zone, prices.get(zone)) for zone in zones]
            setbacks = {zones.index(zone): why for zone, why in json.loads(tpu.setbacks).items()}
            values.append(
                {"id": tpu.id, "candidates": json.dumps(candidates), "setbacks": json.dumps(setbacks)}
            )
        update = "UPDATE tpus SET candidates = :candidates, setbacks = :setbacks WHERE id = :id"
        connection.execute(sa.text(update), values)

    request_of = "(SELECT request FROM tpus WHERE tpus.id = attempts.tpu_id) AS request"
    for rows in _batches(f"SELECT id, project, zone, kind, price, {request_of} FROM attempts"):
        values = []
        for attempt in rows:
            request = json.loads(attempt.request or "{}") | {"queued": attempt.kind == "queued_resource"}
            candidate = _candidate(request, attempt.project, attempt.zone, attempt.price)
            values.append({"id": attempt.id, "candidate": json.dumps(candidate)})
        connection.execute(sa.text("UPDATE attempts SET candidate = :candidate WHERE id = :id"), values)


def _batches(query: str) -> Iterator[Sequence[Any]]:
    after, page = "", sa.text(f"{query} WHERE id > :after ORDER BY id LIMIT {BATCH}")
    while rows := op.get_bind().execute(page, {"after": after}).all():
        yield rows
        after = rows[-1].id


def _candidate(request: dict[str, Any], project: str, zone: str, price: float | None) -> dict[str, Any]:
    """The request is empty for an attempt whose TPU has been pruned."""
    type, zones = request.get("accelerator_type", "unknown"), request.get("zones", [zone])
    size = type.rpartition("-")[2]
    cores = int(size) if size.isdecimal() and len(size) < 6 else 1
    return {
        "rank": zones.index(zone) if zone in zones else 0,
        "project": project,
        "zone": zone,
        "accelerator_type": type,
        "provisioning_model": request.get("provisioning_model", "on_demand"),
        "runtime_version": request.get("runtime_version"),
        "chips": max(1, cores // (2 if type.partition("-")[0] in BY_CORES else 1)),
        "price": price,
        "queued": request["queued"],
    }


def _replace_shared_tables() -> None:
    _replace(
        "pulses",
        "liveness",
        ["part"],
        {"part": sa.String(), "at": TIME, "since": TIME, "down_seconds": sa.Float()},
        {"down_from": TIME},
    )
    _replace("chores", "periodic_tasks", ["id"], {"id": sa.String(), "due_at": TIME}, {"finished_at": TIME})
    op.alter_column("paces", "strikes", new_column_name="slowdowns")
    _replace(
        "paces",
        "rate_limits",
        ["project"],
        {"project": sa.String(), "tokens": sa.Float(), "counted_at": TIME, "slowdowns": sa.Integer()},
        {"slowed_to": sa.Float(), "slowed_at": TIME},
    )

    op.add_column("zones", sa.Column("api", sa.String(), server_default="tpu"))
    key = ["project", "zone", "api"]
    times = {"due_at": TIME, "rest_due_at": TIME, "failures": sa.Integer()}
    _replace("zones", "zones", key, dict.fromkeys(key, sa.String()) | times, {"error": sa.String()})

    hardware = ["project", "accelerator_type", "provisioning_model"]
    for name in hardware:
        op.add_column("capacity", sa.Column(name, sa.String()))
    capacity = sa.table("capacity", *map(sa.column, ["line", *hardware]))
    for line in op.get_bind().scalars(sa.select(capacity.c.line).distinct()).all():
        parts = dict(zip(hardware, line.split("/"), strict=True))
        op.execute(capacity.update().where(capacity.c.line == line).values(parts))
    op.alter_column("capacity", "strikes", new_column_name="failed_probes")
    op.add_column("capacity", sa.Column("build_seconds", sa.Text(), server_default="[]"))
    required: dict[str, Any] = dict.fromkeys([*hardware, "zone", "status"], sa.String())
    required |= dict.fromkeys(["asked_at", "seen_at", "retry_at"], TIME)
    required |= {"failed_probes": sa.Integer(), "answer_seconds": sa.Float(), "build_seconds": sa.Text()}
    _replace("capacity", "capacity", [*hardware, "zone"], required, {"message": sa.String()})


def _fill_in_waits() -> None:
    key = ["kind", "project", "zone", "accelerator_type", "provisioning_model", "tpu_id"]
    table = op.create_table(
        "waits",
        *(sa.Column(name, sa.String(), nullable=False) for name in key),
        sa.ForeignKeyConstraint(["tpu_id"], ["tpus.id"], name=op.f("fk_waits_tpu_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint(*key, name=op.f("pk_waits")),
    )
    op.create_index(op.f("ix_waits_tpu_id"), "waits", ["tpu_id"])
    connection = op.get_bind()
    waiting = "SELECT id, line, line_zones FROM tpus WHERE line IS NOT NULL"
    for tpu_id, line, zones in connection.execute(sa.text(waiting)).all():
        project, *rest = line.split("/")
        if len(rest) == 2:
            named = [("capacity", project, zone, *rest) for zone in (zones or "").split()]
        else:
            named = [("spare_rate" if rest else "rate", project, "", "", "")]
        waits = [dict(zip(key, each, strict=False)) for each in named]
        update = sa.text("UPDATE tpus SET waits = :waits WHERE id = :id")
        connection.execute(update, {"id": tpu_id, "waits": json.dumps(waits)})
        op.bulk_insert(table, [wait | {"tpu_id": tpu_id} for wait in waits])


def _replace(old: str, new: str, key: list[str], required: dict[str, Any], optional: dict[str, Any]) -> None:
    """Moves a small table's rows into one with another name or primary key."""
    columns = [
        sa.Column(name, type, nullable=name in optional) for name, type in (required | optional).items()
    ]
    source = sa.table(old, *(sa.column(column.name, column.type) for column in columns))
    rows = [row._asdict() for row in op.get_bind().execute(sa.select(source))]
    op.drop_table(old)
    op.bulk_insert(
        op.create_table(new, *columns, sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{new}"))), rows
    )
