"""The Python client."""

import hashlib
import os
import secrets
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any, Self, Unpack

import httpx

from tpuyard.config import find_server
from tpuyard.errors import JobFailed, NotFound, RunFailed, TpuUnavailable
from tpuyard.fields import ChangeFields, RequestFields, RunFields
from tpuyard.following import LogReader
from tpuyard.holding import hold
from tpuyard.lines import Line
from tpuyard.models.cleanup import Adopted, Stray
from tpuyard.models.people import Budget, Me
from tpuyard.models.plan import Availability, Plan
from tpuyard.models.runs import Run, Runs, RunState
from tpuyard.models.setups import Applied
from tpuyard.models.spend import Spend
from tpuyard.models.tpus import Accepted, Attempt, Event, GuestAttribute, Job, JobState, State, Tpu
from tpuyard.polling import poll
from tpuyard.replies import Model, parse
from tpuyard.transport import Api, path_of

HEARTBEAT_TIMEOUT = "15m"
ADOPTIONS_A_CALL = 10  # each waits for Google

Ref = Tpu | str
"""A TPU, its id, or a name, which stands for the newest TPU of that name."""
RunRef = Run | str
"""A run, its id, or a name, which stands for the newest run of that name."""
Folder = str | os.PathLike[str]
Watcher = Callable[[Tpu], object]


class Yard:
    """A tpuyard service. Where it is safe, a call with no answer is repeated for `patience` seconds."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 60,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.api = Api(find_server(url, token), patience, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.api.close()

    # Asking

    @contextmanager
    def tpu(
        self,
        accelerator_type: str | None = None,
        *,
        name: str | None = None,
        timeout: float | None = None,
        on_progress: Watcher | None = None,
        **fields: Unpack[RequestFields],
    ) -> Iterator[Tpu]:
        """A ready TPU for the length of a `with` block. It is deleted however the block is left."""
        if name:
            self.wait_for_name(name, timeout=timeout)
        request = _request(name or f"tpu-{secrets.token_hex(4)}", accelerator_type, fields)
        with hold(self, {"heartbeat_timeout": HEARTBEAT_TIMEOUT} | request) as tpu:
            yield self.wait_until_ready(tpu, timeout=timeout, on_progress=on_progress)

    def create(
        self,
        name: str,
        accelerator_type: str | None = None,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[RequestFields],
    ) -> Accepted:
        """Asks for a TPU, without waiting. What is not given is left to the installation's defaults."""
        return self.submit(_request(name, accelerator_type, fields), idempotency_key)

    def submit(self, request: Mapping[str, Any], idempotency_key: str | None = None) -> Accepted:
        """`create`, for a request that is already a mapping."""
        key = idempotency_key or secrets.token_hex(16)
        return parse(Accepted, self.api.call("POST", "/tpus", dict(request), key=key))

    def plan(self, accelerator_type: str | None = None, **fields: Unpack[RequestFields]) -> Plan:
        """What `create` would ask for, in which order and at what price. Nothing is stored."""
        return self.plan_of(_request("plan", accelerator_type, fields))

    def plan_of(self, request: Mapping[str, Any]) -> Plan:
        """`plan`, for a request that is already a mapping."""
        return parse(Plan, self.api.call("POST", "/tpus/-/plan", dict(request), repeatable=True))

    def availability(
        self,
        accelerator_type: str | None = None,
        *,
        zone: str | None = None,
        provisioning_model: str | None = None,
        project: str | None = None,
    ) -> Iterator[Availability]:
        """Where a type can be had, and for how much. The type and the zone may be patterns."""
        where = {"zone": zone, "provisioning_model": provisioning_model, "project": project}
        return self._list(Availability, "/accelerator-types", accelerator_type=accelerator_type, **where)

    # Runs

    def run(
        self,
        command: str | Sequence[str],
        accelerator_type: str | None = None,
        *,
        name: str | None = None,
        workdir: Folder | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[RunFields],
    ) -> Run:
        """Asks for a run, without waiting. The command is a shell script, or a list of words."""
        request = _request(name or run_name(idempotency_key), accelerator_type, fields)
        return self.submit_runs(request | self._work(command, workdir), idempotency_key)[0]

    def sweep(
        self,
        command: str | Sequence[str],
        accelerator_type: str | None = None,
        *,
        count: int,
        parallel: int | None = None,
        name: str | None = None,
        workdir: Folder | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[RunFields],
    ) -> list[Run]:
        """`run`, so many times. Each has its own TPUYARD_INDEX."""
        request = _request(name or run_name(idempotency_key), accelerator_type, fields)
        request |= self._work(command, workdir) | {"count": count, "parallel": parallel}
        return self.submit_runs(request, idempotency_key)

    def submit_runs(self, request: Mapping[str, Any], idempotency_key: str | None = None) -> list[Run]:
        """`run` or `sweep`, for a request that is already a mapping. Its `workdir` comes from `upload`."""
        key = idempotency_key or secrets.token_hex(16)
        return parse(Runs, self.api.call("POST", "/runs", dict(request), key=key)).items

    def upload(self, folder: Folder) -> str:
        """Uploads a folder, less what its ignore files name, and returns its digest."""
        from tpuyard.workdir import upload  # its libraries would slow down every command's start

        return upload(self.api, folder)

    def get_run(self, ref: RunRef) -> Run:
        return parse(Run, self.api.call("GET", _run_path(ref)))

    def runs(
        self,
        *,
        all: bool = False,
        state: str | None = None,
        owner: str | None = None,
        sweep: str | None = None,
        tpu: str | None = None,
    ) -> Iterator[Run]:
        """Newest first. `all` adds those that have ended."""
        return self._list(Run, "/runs", all=all, state=state, owner=owner, sweep=sweep, tpu=tpu)

    def logs(
        self, ref: RunRef, *, follow: bool = False, worker: int | None = None, try_number: int | None = None
    ) -> Iterator[Line]:
        """The lines of a run's log. With `follow`, they keep coming until the run has ended."""
        reader = LogReader(self.api, ref if isinstance(ref, Run) else self.get_run(ref), worker, try_number)
        while follow and not reader.ended:
            yield from reader.read()
        yield from reader.stored()

    def wait_for_run(self, ref: RunRef, *, timeout: float | None = None) -> Run:
        """Returns the run once it has succeeded. A restart of the service is sat out."""
        found = ref if isinstance(ref, Run) else self.get_run(ref)
        run = poll(found, self.get_run, lambda _: False, timeout, None)
        if run.state != RunState.SUCCEEDED:
            raise RunFailed(run)
        return run

    def cancel(self, ref: RunRef) -> list[Run]:
        """Stops a run, or all runs of the sweep of that name."""
        return parse(Runs, self.api.call("DELETE", _run_path(ref), repeatable=isinstance(ref, Run))).items

    # Looking

    def get(self, ref: Ref) -> Tpu:
        return parse(Tpu, self.api.call("GET", _path(ref)))

    def tpus(
        self,
        *,
        all: bool = False,
        state: str | None = None,
        owner: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Iterator[Tpu]:
        """Newest first. `all` adds those that have ended."""
        label = [f"{key}={value}" for key, value in (labels or {}).items()]
        return self._list(Tpu, "/tpus", all=all, state=state, owner=owner, label=label)

    def events(self, ref: Ref) -> Iterator[Event]:
        return self._list(Event, _path(ref, "events"))

    def attempts(self, ref: Ref) -> Iterator[Attempt]:
        return self._list(Attempt, _path(ref, "attempts"))

    def guest_attributes(self, ref: Ref) -> Iterator[GuestAttribute]:
        return self._list(GuestAttribute, _path(ref, "guest-attributes"))

    def job(self, job_id: str) -> Job:
        return parse(Job, self.api.call("GET", path_of("jobs", job_id)))

    def budget(self) -> Budget:
        """What you have spent, committed and left this month."""
        return parse(Budget, self.api.call("GET", "/me"))

    def spend(
        self,
        *by: str,
        label: str | None = None,
        owner: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> Spend:
        """Estimated spend by one or two of owner, label, offer, type, day and month."""
        query = {"by": ",".join(by) or (label and "label"), "label": label, "owner": owner}
        query |= {"since": str(since) if since else None, "until": str(until) if until else None}
        return parse(Spend, self.api.call("GET", "/spend", query=query))

    # Changing

    def delete(self, ref: Ref) -> Accepted:
        return parse(Accepted, self._change("DELETE", ref, repeatable=True))

    def update(self, ref: Ref, **fields: Unpack[ChangeFields]) -> Accepted:
        """Each field that is given replaces the TPU's."""
        return parse(Accepted, self._change("PATCH", ref, body=fields, repeatable=True))

    def extend(self, ref: Ref, by: str) -> Tpu:
        return parse(Tpu, self._change("POST", ref, "extend", body={"by": by}, key=secrets.token_hex(16)))

    def heartbeat(self, ref: Ref) -> Tpu:
        return parse(Tpu, self._change("POST", ref, "heartbeat", repeatable=True))

    def release(self, ref: Ref) -> Tpu:
        """Stops managing a TPU without deleting it."""
        return parse(Tpu, self._change("POST", ref, "release", repeatable=True))

    def act(self, ref: Ref, action: str, **arguments: str) -> Accepted:
        """`stop`, `start`, `reset`, `reimage`, `perform-maintenance` or `simulate-maintenance`."""
        return parse(Accepted, self._change("POST", ref, action, body=arguments or None))

    def notify(self, url: str | None, events: Sequence[str] | None = None) -> Me:
        """Sets where your own notices go, and which. By default all; with no URL, none."""
        body = {"notify_url": url, "notify_events": None if events is None else list(events)}
        return parse(Me, self.api.call("PATCH", "/me", body, repeatable=True))

    # Administering

    def strays(self, *, project: str | None = None, zone: str | None = None) -> Iterator[Stray]:
        """What the last sweep found that no TPU accounts for."""
        return self._list(Stray, "/strays", project=project, zone=zone)

    def adopt(
        self, *strays: Stray | str, ttl: str, owner: str | None = None, owner_label: str | None = None
    ) -> Adopted:
        """Makes a TPU of each stray, or full resource name. One that is refused does not hold up the rest."""
        names = [each.name if isinstance(each, Stray) else each for each in strays]
        terms = {"ttl": ttl, "owner": owner, "owner_label": owner_label}
        adopted = Adopted(items=[], refused={})
        for start in range(0, len(names), ADOPTIONS_A_CALL):
            body = terms | {"names": names[start : start + ADOPTIONS_A_CALL]}
            more = parse(Adopted, self.api.call("POST", "/strays/adopt-many", body))
            adopted.items += more.items
            adopted.refused |= more.refused
        return adopted

    def export(self) -> dict[str, Any]:
        """The defaults, users, offers, hooks and cleanup rules, without secrets."""
        return dict(self.api.call("GET", "/export"))

    def apply(self, setup: Mapping[str, Any], *, dry_run: bool = False) -> Applied:
        """Makes what the set-up names match it: all of it, or none."""
        answer = self.api.call("POST", "/apply", dict(setup), query={"dry_run": dry_run}, repeatable=dry_run)
        return parse(Applied, answer)

    # Waiting

    def wait(
        self,
        ref: Ref,
        until: Callable[[Tpu], object],
        *,
        timeout: float | None = None,
        on_progress: Watcher | None = None,
    ) -> Tpu:
        """Returns the TPU once `until` holds for it, or it has ended. A restart of the service is sat out."""
        tpu = ref if isinstance(ref, Tpu) else self.get(ref)
        return poll(tpu, self.get, until, timeout, on_progress)

    def wait_until_ready(
        self, ref: Ref, *, timeout: float | None = None, on_progress: Watcher | None = None
    ) -> Tpu:
        tpu = self.wait(ref, at_rest, timeout=timeout, on_progress=on_progress)
        if tpu.state != State.READY:
            raise TpuUnavailable(tpu)
        return tpu

    def wait_until_ended(
        self, ref: Ref, *, timeout: float | None = None, on_progress: Watcher | None = None
    ) -> Tpu:
        return self.wait(ref, lambda _: False, timeout=timeout, on_progress=on_progress)

    def wait_for_job(
        self, accepted: Accepted, *, timeout: float | None = None, on_progress: Watcher | None = None
    ) -> Tpu:
        """Returns the TPU as the job left it."""
        job_id = accepted.job.id
        self.wait(accepted.tpu, lambda _: self.job(job_id).ended_at, timeout=timeout, on_progress=on_progress)
        if (job := self.job(job_id)).state != JobState.SUCCEEDED:
            raise JobFailed(f"The {job.kind} job of {accepted.tpu.name} ended as {job.state}: {job.error}")
        return self.get(accepted.tpu)

    def wait_for_name(self, name: str, *, timeout: float | None = None) -> None:
        """A TPU that is being deleted still holds its name. This waits until it is gone."""
        with suppress(NotFound):
            self.wait(name, lambda tpu: tpu.state != State.DELETING, timeout=timeout)

    def _work(self, command: str | Sequence[str], workdir: Folder | None) -> dict[str, Any]:
        script = command if isinstance(command, str) else shlex.join(command)
        return {"command": script} | ({"workdir": self.upload(workdir)} if workdir else {})

    def _list(self, model: type[Model], path: str, **query: Any) -> Iterator[Model]:
        return (parse(model, item) for item in self.api.items(path, **query))

    def _change(
        self,
        method: str,
        ref: Ref,
        *verb: str,
        body: object = None,
        key: str | None = None,
        repeatable: bool = False,
    ) -> Any:
        # Always by id: between two tries, a name may pass to another TPU.
        if isinstance(ref, str) and not ref.startswith("tpu_"):
            ref = self.get(ref)
        return self.api.call(method, _path(ref, *verb), body, key=key, repeatable=repeatable)


def at_rest(tpu: Tpu) -> bool:
    """Waiting longer would not make it any more ready."""
    return bool(tpu.ended_at) or tpu.state in (State.READY, State.STOPPED)


def run_name(idempotency_key: str | None) -> str:
    """A name for a run that was given none. The same key gives the same name, so a repeat is recognised."""
    return f"run-{hashlib.sha256(ascii(idempotency_key or secrets.token_hex()).encode()).hexdigest()[:8]}"


def _run_path(ref: RunRef) -> str:
    return path_of("runs", ref.id if isinstance(ref, Run) else ref)


def _path(ref: Ref, *rest: str) -> str:
    return path_of("tpus", ref.id if isinstance(ref, Tpu) else ref, *rest)


def _request(name: str, accelerator_type: str | None, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": name, **({"accelerator_type": accelerator_type} if accelerator_type else {}), **fields}
