"""Add runs, sweeps and hosts. The command of each TPU that has not ended becomes a run."""

import json
from datetime import UTC, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op
from pytimeparse.timeparse import timeparse

revision = "0009"
down_revision = "0008"

TEXT, NUMBER, FLAG, TIME, JSON = (
    sa.String(),
    sa.Integer(),
    sa.Boolean(),
    sa.DateTime(timezone=True),
    sa.Text(),
)


def upgrade() -> None:
    runs = _create_tables()
    op.add_column("attempts", sa.Column("disturbed_at", TIME))
    for column in [
        *_optional(TIME, "idle_warned_at runs_due_at read_from"),
        sa.Column("run_id", TEXT),
        sa.Column("stay", JSON),
        sa.Column("report_seconds", sa.Float()),
        sa.Column("contact", TEXT, nullable=False, server_default="none"),
        sa.Column("results", JSON, nullable=False, server_default="[]"),
        sa.Column("holds_secrets", FLAG, nullable=False, server_default=sa.false()),
    ]:
        op.add_column("tpus", column)
    _partial_index("ix_tpus_runs_due", "tpus", ["runs_due_at"], "runs_due_at IS NOT NULL")
    _carry_commands_over(runs)
    op.drop_column("tpus", "command_failed_at")


def _create_tables() -> sa.Table:
    runs = op.create_table(
        "runs",
        *_required(TEXT, "id name owner kind command state message"),
        *_required(JSON, "env secrets fields"),
        *_required(NUMBER, "retries tries failures"),
        *_required(TIME, "created_at"),
        *_required(FLAG, "closed"),
        *_optional(TEXT, "workdir ttl keep callback_url sweep_id sweep reason tpu_id attempt_id"),
        *_optional(NUMBER, "index exit_status hosts"),
        *_optional(TIME, "started_at ended_at since"),
        *_optional(JSON, "halt"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index("ix_runs_name", "runs", ["name", "id"])
    op.create_index("ix_runs_owner", "runs", ["owner", "id"])
    op.create_index("ix_runs_tpu", "runs", ["tpu_id", "id"])
    _partial_index("ix_runs_sweep", "runs", ["sweep", "id"], "sweep IS NOT NULL")
    _partial_index("ix_runs_sweep_id", "runs", ["sweep_id", "index"], "sweep_id IS NOT NULL")
    _partial_index("ix_runs_live", "runs", ["owner", "ended_at", "id"], "ended_at IS NULL")
    _partial_index("ix_runs_ended", "runs", ["ended_at"], "ended_at IS NOT NULL")
    op.create_table(
        "sweeps",
        *_required(TEXT, "id"),
        *_required(NUMBER, "parallel"),
        *_optional(TIME, "due_at"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sweeps")),
    )
    _partial_index("ix_sweeps_due", "sweeps", ["due_at"], "due_at IS NOT NULL")
    op.create_table(
        "hosts",
        *_required(TEXT, "attempt_id tpu_id node digest"),
        *_required(NUMBER, "rank worker try_number"),
        *_required(TIME, "pinned_at"),
        *_required(FLAG, "set_up"),
        *_optional(TEXT, "address run_id step try_id progress error"),
        *_optional(NUMBER, "exit_status"),
        *_optional(TIME, "heard_at progress_at"),
        sa.ForeignKeyConstraint(["tpu_id"], ["tpus.id"], name=op.f("fk_hosts_tpu_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("attempt_id", "rank", name=op.f("pk_hosts")),
    )
    op.create_index(op.f("ix_hosts_tpu_id"), "hosts", ["tpu_id"])
    op.create_index(op.f("ix_hosts_digest"), "hosts", ["digest"])
    op.create_table(
        "host_addresses",
        *_required(TEXT, "url"),
        sa.PrimaryKeyConstraint("url", name=op.f("pk_host_addresses")),
    )
    return runs


def _carry_commands_over(runs: sa.Table) -> None:
    times = (sa.column(name, TIME) for name in ("created_at", "ready_at", "command_failed_at", "runs_due_at"))
    names = ("id", "name", "owner", "message", "request", "reports", "ending", "run_id", "stay", "results")
    tpus, connection = sa.table("tpus", *times, *map(sa.column, names)), op.get_bind()
    with_command = sa.select(tpus.c.id).where(tpus.c.request.like('%"command":"%'))
    for tpu_id in connection.scalars(with_command).all():
        tpu = connection.execute(sa.select(tpus).filter_by(id=tpu_id)).one()
        request = json.loads(tpu.request)
        results = [
            {
                "node": node,
                "worker": int(worker),
                "exit_status": host["exit_status"],
                "output": host["output"],
            }
            for node, report in json.loads(tpu.reports).items()
            for worker, host in sorted(report["hosts"].items(), key=lambda pair: int(pair[0]))
            if host["exit_status"] is not None
        ]
        changes: dict[str, Any] = {"results": json.dumps(results)}
        if request.get("command") and not tpu.ending:
            run = _waiting_run(tpu, request)
            changes |= {"run_id": run["id"], "runs_due_at": tpu.created_at}
            if tpu.command_failed_at:
                run |= _failure(tpu, results)
                changes |= {"run_id": None, "stay": json.dumps(_stay(tpu, request, run))}
            connection.execute(runs.insert(), run)
        connection.execute(tpus.update().filter_by(id=tpu_id).values(changes))


def _waiting_run(tpu: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Its first step finds out what the hosts have done."""
    return (
        {"id": tpu.id.replace("tpu_", "run_"), "tpu_id": tpu.id, "kind": "bound", "state": "waiting"}
        | {name: getattr(tpu, name) for name in ("name", "owner", "message", "created_at")}
        | {
            "command": request["command"],
            "callback_url": request.get("callback_url"),
            "started_at": tpu.ready_at,
        }
        | {
            "env": "{}",
            "secrets": "[]",
            "fields": "{}",
            "retries": 0,
            "tries": 0,
            "failures": 0,
            "closed": False,
        }
    )


def _failure(tpu: Any, results: list[dict[str, Any]]) -> dict[str, Any]:
    failed = next((result for result in results if result["exit_status"]), None)
    words = "The command ended with status {exit_status} on worker {worker} of {node}."
    return (
        {"state": "failed", "reason": "command_failed", "ended_at": tpu.command_failed_at, "closed": True}
        | {"tries": 1, "failures": 1, "exit_status": failed and failed["exit_status"]}
        | {"message": words.format(**failed) if failed else "The command failed."}
    )


def _stay(tpu: Any, request: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    live = sa.text("SELECT id FROM attempts WHERE tpu_id = :id AND phase = 'live'")
    since, kept = tpu.command_failed_at, request["keep_on_failure"]
    since, seconds = since if since.tzinfo else since.replace(tzinfo=UTC), timeparse(kept) or 0
    return {
        "run_id": run["id"],
        "attempt_id": op.get_bind().scalar(live, {"id": tpu.id}) or "",
        "since": since.isoformat(),
        "seconds": seconds,
        "until": (since + timedelta(seconds=seconds)).isoformat(),
        "failed": True,
        "message": run["message"],
        "notice": f"The command failed. The TPU stays {kept}, to debug.",
    }


def _required(type: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type, nullable=False) for name in names.split()]


def _optional(type: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type) for name in names.split()]


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
