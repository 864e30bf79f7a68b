"""Runs: a command, with its code, environment and secrets, on all hosts of one TPU."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from tpuyard.models.fields import NEVER, Duration, Input, Lifetime, Name, Reply, Tidy, UserName, matching
from tpuyard.models.queries import PageQuery
from tpuyard.models.request import Env, Retries, Script, SecretNames, TpuRequest, Url

MAX_COUNT = 1000

Ref = Annotated[str, Tidy, matching(r"[a-z0-9_-]{1,64}", "give a name or an id")]


class RunState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (RunState.WAITING, RunState.RUNNING)


class RunOptions(Input):
    """What a run has beyond a request for a TPU."""

    workdir: Annotated[str, Tidy, matching("[0-9a-f]{64}", "give an upload's SHA-256")] | None = None
    """The digest of an upload. The command starts in a copy of it."""
    on: Ref | None = None
    """A TPU that you hold, which stays. Then no field about hardware may be given."""
    keep: Duration | None = None
    """How long the TPU stays afterwards, for your next run."""
    count: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    """Makes a sweep of so many runs, named NAME-1 and so on."""
    parallel: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    """How many runs of the sweep may have a TPU at once. By default, all."""


class NewRun(RunOptions, TpuRequest):
    """A run, and the TPU that it needs. The `ttl` bounds each run."""

    command: Script
    """Run on every host."""


class NewRunOn(RunOptions):
    """A run on a TPU that exists."""

    name: Name
    command: Script
    env: Env = {}
    secrets: SecretNames = []
    retries: Retries = 0
    ttl: Lifetime = NEVER
    callback_url: Url | None = None


class Run(Reply):
    id: str
    name: str
    owner: str
    state: RunState
    reason: str | None
    """A short code for how it ended, such as `finished`, `command_failed`, `hosts_missing` or its TPU's."""
    message: str
    """What it is waiting for or doing, or how it ended."""
    exit_status: int | None
    """0, or the status of the first host that failed."""
    tries: int
    """How often the command has been started."""
    tpu_id: str | None
    hosts: int | None
    """How many hosts its last try had."""
    sweep: str | None
    """The name of its sweep."""
    index: int | None
    """Its place in the sweep, from 0."""
    command: str | None
    """This and `env` are shown to the owner and admins alone."""
    env: dict[str, str] | None
    secrets: list[str]
    retries: int
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Runs(Reply):
    """One run, or all of a sweep in order."""

    items: list[Run]


class RunQuery(PageQuery):
    all: bool = False
    """Also those that have ended."""
    state: Annotated[RunState, Tidy] | None = None
    owner: UserName | None = None
    sweep: Name | None = None
    """The runs of the newest sweep of this name, ended or not."""
    tpu: Ref | None = None
    """The runs that have or had this TPU."""
