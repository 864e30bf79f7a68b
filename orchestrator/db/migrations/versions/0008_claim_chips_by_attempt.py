"""Claim chips by attempt, and keep turns."""

import json
from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

TIME = sa.DateTime(timezone=True)
POOL = ["project", "zone", "accelerator_type", "provisioning_model"]
KINDS = ["reserved", "held", "spare"]


def upgrade() -> None:
    _add_columns()
    _count_chips()
    _widen_waits()
    op.create_table(
        "surveys",
        sa.Column("api", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("types", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("api", "project", name=op.f("pk_surveys")),
    )


def _add_columns() -> None:
    op.drop_table("claims")
    op.drop_index("ix_tpus_live_owner")
    op.drop_column("tpus", "chips_held")
    for name in ("admitted", "claims", "turns"):
        op.add_column("tpus", sa.Column(name, sa.Text(), nullable=False, server_default="[]"))
    for table, name in [("tpus", "hedging"), ("tpus", "must_withdraw"), ("attempts", "waits_for_build")]:
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tpus", sa.Column("most_attempts", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("tpus", sa.Column("got", sa.Integer()))
    op.execute(
        "UPDATE tpus SET got = 0 WHERE ready_at IS NOT NULL AND ended_at IS NOT NULL"
    )  # all are of one type
    op.add_column("attempts", sa.Column("queued_at", TIME))
    op.add_column("capacity", sa.Column("scouts", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("capacity", sa.Column("queued_at", TIME))
    op.add_column("capacity", sa.Column("queue_refused_until", TIME))
    _partial_index("ix_tpus_live_owner", "tpus", ["owner", "ended_at", "id"], "ended_at IS NULL")
    _partial_index("ix_tpus_hedging", "tpus", ["id"], "hedging")


def _count_chips() -> None:
    """Each TPU that has not ended is admitted for what it has, and for the rest of its race."""
    connection, attempts = op.get_bind(), defaultdict(list)
    for attempt in connection.execute(
        sa.text("SELECT tpu_id, phase, candidate FROM attempts WHERE closed_at IS NULL")
    ):
        attempts[attempt.tpu_id].append((attempt.phase, json.loads(attempt.candidate)["rank"]))
    usage: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    unended = "SELECT id, owner, request, candidates, ending, ready_at FROM tpus WHERE ended_at IS NULL"
    for tpu in connection.execute(sa.text(unended)).all():
        request, candidates = json.loads(tpu.request), json.loads(tpu.candidates)
        most = min(request["race"], len(candidates))
        live = [rank for phase, rank in attempts[tpu.id] if phase == "live"]
        asked = [rank for _, rank in attempts[tpu.id]]
        seeking = not live and not tpu.ending
        admitted = live or list(dict.fromkeys([*asked, *range(most)]))[:most]
        kinds = [(rank, "held" if rank in admitted else "spare") for rank in asked]
        kinds += [(rank, "reserved") for rank in admitted if seeking and rank not in asked]
        claims: list[dict[str, Any]] = []
        for rank, kind in kinds:
            pool, chips = (
                [candidates[rank][name] for name in POOL],
                candidates[rank]["chips"] * request["slices"],
            )
            claims.append({"pool": pool, "kind": kind, "chips": chips})
            usage[(tpu.owner, *pool)][kind] += chips
        values = {"id": tpu.id, "admitted": json.dumps(admitted), "claims": json.dumps(claims), "most": most}
        values["got"] = admitted[0] if tpu.ready_at and not seeking else None
        changes = "admitted = :admitted, claims = :claims, most_attempts = :most, got = :got"
        connection.execute(sa.text(f"UPDATE tpus SET {changes} WHERE id = :id"), values)

    key = ["owner", *POOL]
    table = op.create_table(
        "usage",
        *(sa.Column(name, sa.String(), nullable=False) for name in key),
        *(sa.Column(kind, sa.BigInteger(), nullable=False) for kind in KINDS),
        sa.PrimaryKeyConstraint(*key, name=op.f("pk_usage")),
    )
    rows = [
        dict(zip(key, named, strict=True)) | {kind: sums[kind] for kind in KINDS}
        for named, sums in usage.items()
    ]
    op.bulk_insert(table, rows)


def _widen_waits() -> None:
    connection = op.get_bind()
    with_owners = "SELECT waits.*, tpus.owner FROM waits JOIN tpus ON tpus.id = waits.tpu_id"
    rows = [
        row._asdict() | {"subject": "", "spare": False, "chips": 0}
        for row in connection.execute(sa.text(with_owners))
    ]
    for row in rows:
        if row["kind"] == "spare_rate":
            row |= {"kind": "rate", "spare": True}
            waits = json.dumps([{"kind": "rate", "project": row["project"], "spare": True}])
            connection.execute(
                sa.text("UPDATE tpus SET waits = :waits WHERE id = :id"),
                {"id": row["tpu_id"], "waits": waits},
            )
    op.drop_table("waits")
    key = ["kind", *POOL, "subject", "spare", "owner", "tpu_id"]
    table = op.create_table(
        "waits",
        *(sa.Column(name, sa.Boolean() if name == "spare" else sa.String(), nullable=False) for name in key),
        sa.Column("chips", sa.BigInteger(), nullable=False),
        sa.Column("head_since", TIME),
        sa.ForeignKeyConstraint(["tpu_id"], ["tpus.id"], name=op.f("fk_waits_tpu_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint(*key, name=op.f("pk_waits")),
    )
    op.create_index(op.f("ix_waits_tpu_id"), "waits", ["tpu_id"])
    _partial_index("ix_waits_head", "waits", ["kind", "subject"], "head_since IS NOT NULL")
    op.bulk_insert(table, rows)


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
