"""Holding a TPU for a block of code: heartbeats inside it, and deletion on every way out."""

import logging
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from tpuyard.errors import OutcomeUnknown, Refused, Unreachable, YardError
from tpuyard.models.fields import parse_duration
from tpuyard.models.tpus import Accepted, Tpu

SLOWEST_HEARTBEAT = 30.0

log = logging.getLogger("tpuyard")


class Service(Protocol):
    """What holding needs of a `Yard`."""

    def submit(self, request: dict[str, Any], idempotency_key: str, /) -> Accepted: ...

    def delete(self, tpu: Tpu, /) -> Accepted: ...

    def heartbeat(self, tpu: Tpu, /) -> Tpu: ...


@contextmanager
def hold(yard: Service, request: dict[str, Any], keep: Callable[[], bool] = lambda: False) -> Iterator[Tpu]:
    """Yields the TPU as soon as it is accepted. Afterwards it is deleted, unless `keep` says otherwise."""
    key, left = secrets.token_hex(16), threading.Event()
    tpu: Tpu | None = None
    may_exist = True

    def delete_at_exit(_: object, error: BaseException | None, __: object) -> None:
        left.set()
        if not may_exist or keep():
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
        if timeout := tpu.request.heartbeat_timeout:
            pause = min(parse_duration(timeout).total_seconds() / 5, SLOWEST_HEARTBEAT)
            threading.Thread(target=_send_heartbeats, args=(yard, tpu, pause, left), daemon=True).start()
        yield tpu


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
