"""The keyword arguments of a request, for editors and type checkers. `TpuRequest` says what each means."""

from typing import Any, Literal, TypedDict

Model = Literal["on_demand", "spot", "preemptible", "reserved", "flex_start"]


class AlternativeFields(TypedDict, total=False):
    accelerator_type: str
    zones: list[str]
    provisioning_model: Model
    runtime_version: str
    project: str
    reservation: str
    queued: bool
    network: str
    subnetwork: str
    api: Literal["tpu", "compute"]
    after: str


class ChangeableFields(TypedDict, total=False):
    labels: dict[str, str]
    metadata: dict[str, str]
    tags: list[str]
    description: str
    protected: bool
    on_preemption: Literal["delete", "recreate", "recreate_in_region"]
    idle_timeout: str | None
    on_idle: Literal["delete", "stop"]
    stop_at: str | None
    start_at: str | None
    timezone: str
    callback_url: str | None


class ChangeFields(ChangeableFields, total=False):
    owner: str


class SharedFields(ChangeableFields, total=False):
    zones: list[str]
    ttl: str
    runtime_version: str | None
    provisioning_model: Model
    reservation: str | None
    slices: int
    alternatives: list[AlternativeFields]
    api: Literal["tpu", "compute"] | None
    queued: bool | None
    race: int | None
    on_limit: Literal["refuse", "wait"]
    max_wait: str | None
    heartbeat_timeout: str | None
    env: dict[str, str]
    secrets: list[str]
    retries: int
    keep_on_failure: str
    project: str | None
    startup_script: str | None
    network: str | None
    subnetwork: str | None
    internal_ips: bool
    service_account: str | None
    node: dict[str, Any]
    tensorflow_version: str | None


class RequestFields(SharedFields, total=False):
    command: str | None


class RunFields(SharedFields, total=False):
    on: str | None
    keep: str | None
