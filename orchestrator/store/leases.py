"""The right to call Google for one TPU. A worker that overslept finds its fence out of date."""

from datetime import datetime

from orchestrator.store.tables.records import TpuRecord


def take(tpu: TpuRecord, until: datetime) -> int:
    tpu.fence += 1
    tpu.lease_until = until
    return tpu.fence


def is_taken(tpu: TpuRecord, now: datetime) -> bool:
    return tpu.lease_until is not None and now < tpu.lease_until


def is_mine(tpu: TpuRecord, fence: int, now: datetime) -> bool:
    return tpu.fence == fence and is_taken(tpu, now)


def renew(tpu: TpuRecord, until: datetime) -> None:
    tpu.lease_until = tpu.due_at = until


def give_back(tpu: TpuRecord) -> None:
    tpu.lease_until = None
