"""Operators for Airflow 3.3 and later: a command on a TPU, or a TPU for the length of a DAG run."""

import asyncio
import hashlib
import json
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from airflow.sdk import BaseOperator, Connection, Context
from airflow.sdk.exceptions import TaskDeferred
from airflow.triggers.base import BaseTrigger, TriggerEvent

from tpuyard.client import Yard, at_rest
from tpuyard.errors import Conflict, NotFound, RunFailed, Unreachable, YardError
from tpuyard.following import LogReader
from tpuyard.models.fields import googles_type
from tpuyard.models.runs import Run, RunState
from tpuyard.models.tpus import State, Tpu
from tpuyard.text import plain


def connect(conn_id: str | None, patience: float = 60) -> Yard:
    """The connection's host is the service's address, and its password is the token."""
    if not conn_id:
        return Yard(patience=patience)
    connection = Connection.get(conn_id)
    if not (connection.host and connection.password):
        raise YardError(
            f"The connection {conn_id} needs the address as its host, and a token as its password."
        )
    url = (
        connection.host if "://" in connection.host else f"{connection.schema or 'https'}://{connection.host}"
    )
    port = f":{connection.port}" if connection.port else ""
    return Yard(url.rstrip("/") + port, connection.password, patience=patience)


class RunOnTpuOperator(BaseOperator):
    """Runs a command on a TPU, and copies its log into the task's. The task fails if the run does.

    The run is named after the task and the DAG run, which is how a later try finds it if it is still going.
    """

    template_fields = ("command", "request", "workdir")

    def __init__(
        self,
        *,
        command: str,
        request: Mapping[str, Any],
        workdir: str | None = None,
        conn_id: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.command, self.request, self.workdir, self.conn_id = command, request, workdir, conn_id
        self._run: Run | None = None

    def execute(self, context: Context) -> dict[str, Any]:
        with connect(self.conn_id) as yard:
            run = self._run = self._obtain(yard, _name(self.request, context))
            try:
                run = self._follow(LogReader(yard.api, run))
            except BaseException as error:  # a timeout is not an Exception
                task = context["ti"]
                if not (isinstance(error, Unreachable) and task.try_number <= task.max_tries):
                    yard.cancel(run)
                raise
        if run.state != RunState.SUCCEEDED:
            raise RunFailed(run)
        return run.model_dump(mode="json", include={"id", "name", "tpu_id", "tries"})

    def on_kill(self) -> None:
        if self._run:
            with connect(self.conn_id) as yard:
                yard.cancel(self._run)

    def _obtain(self, yard: Yard, name: str) -> Run:
        if "count" in self.request:
            raise YardError("A task is one run. For a sweep, map the task with `expand`.")
        with suppress(NotFound):
            earlier = yard.get_run(name)
            if earlier.owner == yard.api.call("GET", "/me")["name"]:
                if not earlier.ended_at:
                    return earlier
                if (tpu := _earlier(yard, name)) and tpu.reason == "command_failed":
                    yard.delete(tpu)  # it was kept for debugging, and would bill beside the new one
        yard.wait_for_name(name)
        workdir = {"workdir": yard.upload(self.workdir)} if self.workdir else {}
        return yard.submit_runs({**self.request, **workdir, "name": name, "command": self.command})[0]

    def _follow(self, reader: LogReader) -> Run:
        message = None
        while not reader.ended:
            if reader.run.message != message:
                message = reader.run.message
                self.log.info("%s: %s", reader.run.name, message)
            for line in reader.read():
                self.log.info("%s", plain(line.labelled(reader.run.hosts)))
        return reader.run


class CreateTpuOperator(BaseOperator):
    """Gets a TPU and waits until it is ready. `request` holds the fields of a request, and is templated.

    The TPU is named after the task and the run, which is how a later try finds it.
    """

    template_fields = ("request",)

    def __init__(
        self,
        *,
        request: Mapping[str, Any],
        conn_id: str | None = None,
        deferrable: bool = False,
        poll_interval: float = 5,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.request, self.conn_id = request, conn_id
        self.deferrable, self.poll_interval = deferrable, poll_interval
        self._waiting_for: Tpu | None = None

    def teardown(self, task_id: str | None = None, **options: Any) -> "DeleteTpuOperator":
        """The task that deletes this one's TPU, however the tasks between them end."""
        task_id = task_id or f"delete_{self.task_id.rpartition('.')[2]}"
        delete = DeleteTpuOperator(task_id=task_id, tpu=self.output, conn_id=self.conn_id, **options)
        delete.as_teardown(setups=self)
        return delete

    def execute(self, context: Context) -> dict[str, Any]:
        with connect(self.conn_id) as yard, self._deleting_at_last_failure(yard, context):
            tpu = self._waiting_for = self._obtain(yard, _name(self.request, context))
            self.log.info("Using %s (%s), which is %s.", tpu.name, tpu.id, tpu.state)
            if self.deferrable and not at_rest(tpu):
                self.defer(trigger=TpuTrigger(tpu.id, self.conn_id, self.poll_interval), method_name="finish")
            return _summary(yard.wait_until_ready(tpu))

    def finish(self, context: Context, event: dict[str, str]) -> dict[str, Any]:
        with connect(self.conn_id) as yard:
            return _summary(yard.wait_until_ready(event["id"]))

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        # A deferral that timed out or crashed comes through here, and never reaches `finish`.
        with connect(self.conn_id) as yard, self._deleting_at_last_failure(yard, context):
            return super().resume_execution(next_method, next_kwargs, context)

    def on_kill(self) -> None:
        if self._waiting_for:
            _delete(self.conn_id, self._waiting_for.id)

    def _obtain(self, yard: Yard, name: str) -> Tpu:
        tpu = _earlier(yard, name)
        if tpu and not self._would_do(tpu):  # the DAG was edited
            tpu = yard.delete(tpu).tpu
        if not tpu or tpu.ended_at or tpu.state == State.DELETING:
            yard.wait_for_name(name)
            return yard.submit({**self.request, "name": name}).tpu
        return yard.wait_for_job(yard.act(tpu, "start")) if tpu.state == State.STOPPED else tpu

    def _would_do(self, tpu: Tpu) -> bool:
        """Whether the request still names the type that the TPU has, or each one that it may get."""
        if "accelerator_type" not in self.request:
            return True
        choices = [self.request, *self.request.get("alternatives", [])]
        named = {googles_type(str(each.get("accelerator_type", ""))) for each in choices}
        return named.issuperset(tpu.accelerator_types)

    @contextmanager
    def _deleting_at_last_failure(self, yard: Yard, context: Context) -> Iterator[None]:
        """Airflow runs no teardown for a setup that failed."""
        try:
            yield
        except TaskDeferred:
            raise
        except BaseException:  # a timeout is not an Exception
            task = context["ti"]
            if task.try_number > task.max_tries:
                with suppress(Conflict):
                    if tpu := _earlier(yard, _name(self.request, context)):
                        yard.delete(tpu)
            raise


class DeleteTpuOperator(BaseOperator):
    """Deletes a TPU. `tpu` is its id, or the output of the task that created it."""

    template_fields = ("tpu",)

    def __init__(self, *, tpu: Any, conn_id: str | None = None, wait: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.tpu, self.conn_id, self.wait = tpu, conn_id, wait

    def execute(self, context: Context) -> None:
        tpu_id = str(self.tpu["id"] if isinstance(self.tpu, Mapping) else self.tpu)
        if not tpu_id.startswith("tpu_"):
            raise YardError(f"{tpu_id!r} is not a TPU's id. A name will not do: it may pass to another TPU.")
        with connect(self.conn_id) as yard:
            tpu = yard.delete(tpu_id).tpu
            self.log.info("%s is %s.", tpu.name, (yard.wait_until_ended(tpu) if self.wait else tpu).state)


class TpuTrigger(BaseTrigger):
    """Fires once a TPU is ready or has ended. It holds no thread between two looks."""

    def __init__(self, tpu_id: str, conn_id: str | None, poll_interval: float) -> None:
        super().__init__()
        self.tpu_id, self.conn_id, self.poll_interval = tpu_id, conn_id, poll_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        fields = {"tpu_id": self.tpu_id, "conn_id": self.conn_id, "poll_interval": self.poll_interval}
        return f"{__name__}.TpuTrigger", fields

    async def run(self) -> AsyncIterator[TriggerEvent]:
        with await asyncio.to_thread(connect, self.conn_id, 0) as yard:
            while True:
                try:
                    if at_rest(await asyncio.to_thread(yard.get, self.tpu_id)):
                        break
                except Unreachable as error:
                    self.log.warning("%s", error)
                await asyncio.sleep(self.poll_interval)
        yield TriggerEvent({"id": self.tpu_id})

    async def on_kill(self) -> None:
        await asyncio.to_thread(_delete, self.conn_id, self.tpu_id)


def _name(request: Mapping[str, Any], context: Context) -> str:
    task = context["ti"]
    identity = json.dumps([task.dag_id, task.run_id, task.task_id, task.map_index])
    words = re.findall("[a-z0-9]+", str(request.get("name") or task.dag_id).lower())
    prefix = "-".join(words).lstrip("0123456789-")[:27].rstrip("-") or "airflow"
    return f"{prefix}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def _earlier(yard: Yard, name: str) -> Tpu | None:
    """The TPU of an earlier try, unless it has ended."""
    try:
        tpu = yard.get(name)
    except NotFound:
        return None
    if not tpu.ended_at and tpu.owner != yard.api.call("GET", "/me")["name"]:
        raise Conflict(f"{name} belongs to {tpu.owner}. Give the request another name.", 409)
    return None if tpu.ended_at else tpu


def _delete(conn_id: str | None, tpu_id: str) -> None:
    with connect(conn_id) as yard:
        yard.delete(tpu_id)


def _summary(tpu: Tpu) -> dict[str, Any]:
    """For XCom, which every user of Airflow can read, so without the request and its secrets."""
    return {
        **tpu.model_dump(mode="json", include={"id", "name", "zone", "expires_at"}),
        "project": tpu.project,
        "accelerator_type": tpu.accelerator_type,
        "provisioning_model": tpu.provisioning_model,
        "nodes": [node.name.rpartition("/")[2] for node in tpu.nodes],
        "hosts": [host.ip_address for node in tpu.nodes for host in node.endpoints],
    }
