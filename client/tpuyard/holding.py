"""Holding a TPU, or attending runs, for a block of code: heartbeats inside it, and an end on the way out."""

import logging
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Protocol

from tpuyard.errors import Conflict, OutcomeUnknown, Refused, Unreachable, YardError
from tpuyard.models.fields import parse_duration
from tpuyard.models.runs import Run
from tpuyard.models.tpus import Accepted, Tpu

SLOWEST_HEARTBEAT = 30.0
LAST_HEARTBEAT = 2  # seconds for which one that is under way may hold up the end of a block
FIRST_LOOK = 0.5

log = logging.getLogger("tpuyard")


class Service(Protocol):
    """What holding needs of a `Yard`."""

    def submit(self, request: dict[str, Any], idempotency_key: str, /) -> Accepted: ...

    def delete(self, tpu: Tpu, /) -> Accepted: ...

    def heartbeat(self, tpu: Tpu, /) -> Tpu: ...

    def get(self, tpu_id: str, /) -> Tpu: ...

    def submit_runs(self, request: dict[str, Any], idempotency_key: str, /) -> list[Run]: ...

    def get_run(self, run: Run, /) -> Run: ...

    def runs(self, *, sweep: str) -> Iterator[Run]: ...

    def cancel(self, run: Run | str, /) -> list[Run]: ...


@contextmanager
def hold(yard: Service, request: dict[str, Any]) -> Iterator[Tpu]:
    """Yields the TPU as soon as it is accepted. Afterwards it is deleted."""
    key, left = secrets.token_hex(16), threading.Event()
    tpu: Tpu | None = None
    may_exist = True

    def delete_at_exit(_: object, error: BaseException | None, __: object) -> None:
        left.set()
        if not may_exist:
            return
        try:
            with _signals_put_off():
                # Where the first answer never came, the same key tells which TPU is ours.
                yard.delete(tpu or yard.submit(request, key).tpu)
        except YardError as failure:
            if not tpu and isinstance(failure, Refused):
                return
            name = request.get("name")
            message = (
                f"{name} may not have been deleted: run `tpuyard rm {tpu.id if tpu else name}`. {failure}"
            )
            if not error:
                raise YardError(message) from failure
            log.error(message)  # raising would hide the block's own error

    with _exit_on_sigterm(), ExitStack() as way_out:
        way_out.push(delete_at_exit)
        try:
            tpu = yard.submit(request, key).tpu
        except (Refused, Unreachable) as error:
            may_exist = isinstance(error, OutcomeUnknown)
            raise
        if pause := _heartbeat_pause(tpu):
            way_out.enter_context(_beating(left, _send_heartbeats, yard, tpu, pause))
        yield tpu


@contextmanager
def attend(yard: Service, request: dict[str, Any], key: str) -> Iterator[list[Run]]:
    """Yields a run, or a sweep's, as soon as they are accepted.

    An error in the block cancels them, unless it only keeps us from watching.
    """
    left, name = threading.Event(), request.get("name")
    runs: list[Run] = []
    with _exit_on_sigterm():
        try:
            runs = yard.submit_runs(request, key)
            with _beating(left, _send_run_heartbeats, yard, runs[0]):
                yield runs
        except BaseException as error:
            if runs and isinstance(error, Unreachable):
                raise Unreachable(f"{error} {name} carries on: see `tpuyard logs {name} --follow`.") from None
            if runs and isinstance(error, OSError) and not isinstance(error, YardError):
                # A closed pipe or a full disk on this machine is no reason to lose the work.
                log.error(f"{error.strerror}. {name} carries on: see `tpuyard logs {name} --follow`.")
                raise
            if runs or isinstance(error, OutcomeUnknown) or not isinstance(error, Refused | Unreachable):
                try:
                    with _signals_put_off():
                        # Where the first answer never came, the same key tells which runs are ours.
                        first = (runs or yard.submit_runs(request, key))[0]
                        yard.cancel(first.sweep or first)
                except YardError as failure:
                    log.error(f"{name} may not have been cancelled: run `tpuyard cancel {name}`. {failure}")
            raise


@contextmanager
def _beating(left: threading.Event, send: Callable[..., None], *args: object) -> Iterator[None]:
    """Sends heartbeats from a thread until the block is left."""
    thread = threading.Thread(target=send, args=(*args, left), daemon=True)
    thread.start()
    try:
        yield
    finally:
        left.set()
        thread.join(LAST_HEARTBEAT)  # Python can crash if it exits while a thread is at work


def _heartbeat_pause(tpu: Tpu) -> float:
    """0 if it needs no heartbeats."""
    timeout = tpu.request.heartbeat_timeout
    return min(parse_duration(timeout).total_seconds() / 5, SLOWEST_HEARTBEAT) if timeout else 0


def _send_run_heartbeats(yard: Service, first: Run, left: threading.Event) -> None:
    """Keeps alive whichever TPUs the runs have at the time. It ends once it sees that they need none."""
    pause = FIRST_LOOK
    while not left.wait(pause):
        try:
            runs = yard.runs(sweep=first.sweep) if first.sweep else [yard.get_run(first)]
            for tpu_id in {run.tpu_id for run in runs if run.tpu_id and not (first.sweep and run.ended_at)}:
                if not (pause := _heartbeat_pause(tpu := yard.get(tpu_id))):
                    return
                with suppress(Conflict):  # it has just ended
                    yard.heartbeat(tpu)
        except Exception as error:  # whatever it is, giving up would cost a TPU that is in use
            if not left.is_set():
                log.warning("A heartbeat for %s failed: %s", first.sweep or first.name, error)


def _send_heartbeats(yard: Service, tpu: Tpu, pause: float, left: threading.Event) -> None:
    while not left.wait(pause):
        try:
            yard.heartbeat(tpu)
        except Exception as error:  # whatever it is, giving up would cost a TPU that is in use
            if not left.is_set():
                log.warning("A heartbeat for %s failed: %s", tpu.name, error)
            if isinstance(error, Refused) and error.status == 409:
                return


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """By default SIGTERM skips every `finally`. A handler that the program has set stays."""
    unhandled = [signal.SIGTERM] if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL else []
    with _handling(unhandled, lambda number: sys.exit(128 + number)):
        yield


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """A second Ctrl-C takes effect after the deletion. A third means now."""
    received: list[int] = []

    def note(number: int) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    with _handling([signal.SIGINT, signal.SIGTERM], note):
        yield
    for number in received:
        signal.raise_signal(number)


@contextmanager
def _handling(numbers: list[signal.Signals], handler: Callable[[int], object]) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other thread may set handlers
            for number in numbers:
                before = signal.signal(number, lambda number, _: handler(number))
                restore.callback(signal.signal, number, before)
        yield
