"""Cached reads from Google that a web request is waiting on.

Each runs on a thread of its own, once however many ask. When Google turns slow only a few callers go on
waiting, so the web server keeps threads for the rest.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar, cast

from orchestrator.model.errors import CloudRefused, NotFound, Refusal, Unavailable
from orchestrator.model.failure import Cause, CloudError

Value = TypeVar("Value")

SLOW_SECONDS = 1.0
MOST_WAITING = 3
MOST_UNDER_WAY = 100
MOST_KEPT = 5000

_BUSY = "Google is slow to answer. Try again shortly."
_REFUSALS: dict[Cause, type[Refusal]] = {
    Cause.NOT_FOUND: NotFound,
    Cause.NOT_IN_ZONE: NotFound,
    Cause.TRANSIENT: Unavailable,
    Cause.RATE_LIMIT: Unavailable,
    Cause.UNREACHABLE: Unavailable,
    Cause.UNAVAILABLE: Unavailable,
    Cause.UNAUTHENTICATED: Unavailable,
}


class _Call(NamedTuple):
    answer: Future[Any]
    began: float


class _Kept(NamedTuple):
    value: Any
    until: datetime


class Lookups:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._under_way: dict[Hashable, _Call] = {}
        self._kept: dict[Hashable, _Kept] = {}
        self._waiting = threading.Semaphore(MOST_WAITING)

    def ask(
        self,
        key: Hashable,
        call: Callable[[], Value],
        now: datetime,
        keep: timedelta | None,
        patient: bool = True,
    ) -> Value:
        """What `call` returns. A kept answer that has grown old still serves while Google is unavailable.

        A caller who is not `patient` stops waiting once Google counts as slow.
        """
        kept = self._kept.get(key)
        if kept and now < kept.until:
            return cast(Value, kept.value)
        try:
            return cast(Value, self._await(key, call, now + keep if keep else None, patient and not kept))
        except Unavailable:
            if not kept:
                raise
            return cast(Value, kept.value)

    def _await(self, key: Hashable, call: Callable[[], Any], until: datetime | None, patient: bool) -> Any:
        with self._lock:
            if key not in self._under_way:
                if len(self._under_way) >= MOST_UNDER_WAY:
                    raise Unavailable(_BUSY)
                self._under_way[key] = _Call(Future(), time.monotonic())
                threading.Thread(target=self._run, args=(key, call, until), daemon=True).start()
            answer, oldest = self._under_way[key].answer, next(iter(self._under_way.values()))
        wait([answer], timeout=max(0, oldest.began + SLOW_SECONDS - time.monotonic()))
        if answer.done():
            return answer.result()
        if not (patient and self._waiting.acquire(blocking=False)):
            raise Unavailable(_BUSY)
        try:
            return answer.result()
        finally:
            self._waiting.release()

    def _run(self, key: Hashable, call: Callable[[], Any], until: datetime | None) -> None:
        try:
            value = call()
        except CloudError as error:
            refusal = _REFUSALS.get(error.failure.cause, CloudRefused)
            self._end(key, None).set_exception(refusal(f"Google answered: {error}"))
        except Exception as error:
            self._end(key, None).set_exception(error)
        else:
            self._end(key, _Kept(value, until) if until else None).set_result(value)

    def _end(self, key: Hashable, kept: _Kept | None) -> Future[Any]:
        with self._lock:
            if kept:
                self._kept[key] = kept
            if len(self._kept) > MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            return self._under_way.pop(key).answer
