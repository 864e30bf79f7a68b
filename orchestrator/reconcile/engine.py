"""The engine takes steps for batches of TPUs, and makes their calls to Google side by side.

Wake-ups, observations and answers all go into one inbox. One thread at a time empties it, a batch to a
transaction. Each call then runs on a thread of its own, and puts its answer back. So a slow call delays no
other answer, and a zone that hangs holds only its own calls.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import islice
from typing import Any

import structlog

from orchestrator.context import Context
from orchestrator.db.database import DATABASE_DOWN
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.reconcile.leases import LAPSED
from orchestrator.reconcile.step import Answer, Inputs, Intent, Route, Step, Update

CALLS_PER_ROUTE = 32
BATCH = 100

log = structlog.get_logger()


class Engine:
    def __init__(self, context: Context, gather: Callable[[int], None] = lambda _: None) -> None:
        """`gather` is told the size of each batch, and may pause so that the next one fills."""
        self.context, self._gather = context, gather
        self._lock = threading.Lock()  # guards all of the below
        self._inbox: dict[str, Inputs] = defaultdict(Inputs)
        self._seeking: dict[str, None] = {}  # TPUs that only want an attempt, and go after the inbox
        self._under_way = Counter[Route]()
        self._deferred: dict[Route, dict[str, None]] = defaultdict(dict)  # TPUs whose route is full
        self._running = self._closed = False

    def provision(self, *tpu_ids: str) -> None:
        """Takes the next steps of TPUs that seek hardware. Harmless at any time, any number of times."""
        with self._lock:
            self._seeking |= dict.fromkeys(tpu_ids)
        self._start()

    def advance(self, *tpu_ids: str) -> None:
        """The same for any other TPU, which goes first."""
        with self._lock:
            for tpu_id in tpu_ids:
                self._inbox.setdefault(tpu_id, Inputs())
        self._start()

    def update(self, updates: Iterable[tuple[str, Hashable, Update]]) -> None:
        """Applies each update to its TPU. It replaces one with the same key that still waits."""
        with self._lock:
            for tpu_id, key, update in updates:
                self._inbox[tpu_id].updates[key] = update
        self._start()

    def close(self) -> None:
        """From now on it stores the answers that are still to come, and makes no further call."""
        self._closed = True

    def _start(self) -> None:
        with self._lock:
            if self._running or not (self._inbox or self._seeking):
                return
            self._running = True
        self.context.background.spawn(self._run)

    def _run(self) -> None:
        try:
            while batch := self._take():
                self._step(batch)
                if len(self._inbox) < BATCH and len(self._seeking) < CALLS_PER_ROUTE:
                    self._gather(len(batch))
        except BaseException:
            self._running = False
            raise

    def _take(self) -> dict[str, Inputs]:
        with self._lock:
            for route, waiting in list(self._deferred.items()):
                for tpu_id in _pop(waiting, self._free_slots(route)):
                    self._inbox.setdefault(tpu_id, Inputs())
                if not waiting:
                    del self._deferred[route]
            batch = {tpu_id: self._inbox.pop(tpu_id) for tpu_id in list(islice(self._inbox, BATCH))}
            for tpu_id in _pop(self._seeking, CALLS_PER_ROUTE):
                batch.setdefault(tpu_id, Inputs())
            self._running = bool(batch)
        return batch

    def _step(self, batch: dict[str, Inputs]) -> None:
        step = Step(self._free_slots, is_open=not self._closed)
        try:
            step.run(self.context, batch)
        except DATABASE_DOWN:
            self._keep_answers(batch)
            raise
        except Exception:
            if len(batch) == 1:  # it falls due again
                log.exception("step.failed", tpu_id=next(iter(batch)))
                return
            for tpu_id, inputs in batch.items():  # one bad row must not hold up the others
                self._step({tpu_id: inputs})
            return
        with self._lock:
            self._under_way.update(intent.route for intent in step.intents)
            for tpu_id, route in step.deferred.items():
                self._deferred[route][tpu_id] = None
        for intent in step.intents:
            self.context.background.spawn(partial(self._call, intent))

    def _keep_answers(self, batch: dict[str, Inputs]) -> None:
        """The database may be back before their leases end. Everything else comes again by itself."""
        with self._lock:
            for tpu_id, inputs in batch.items():
                if inputs.answers:
                    self._inbox[tpu_id].answers += inputs.answers

    def _free_slots(self, route: Route) -> int:
        return 0 if self._closed else max(CALLS_PER_ROUTE - self._under_way[route], 0)

    def _call(self, intent: Intent) -> None:
        answer = Answer(intent, self._send(intent))
        with self._lock:
            self._under_way[intent.route] -= 1
            self._inbox[intent.lease.tpu_id].answers.append(answer)
        self._start()

    def _send(self, intent: Intent) -> Any:
        """The answer, or a `Failure`. A fault of our own is one too, so that the TPU can explain its wait."""
        call, lease, route = intent
        if self.context.clock() >= lease.until:
            return LAPSED
        try:
            backend = self.context.backends[route.api].keeping_lease(partial(lease.renew, self.context))
            return call.send(backend)
        except CloudError as error:
            return error.failure
        except DATABASE_DOWN:  # a step of many calls renews its lease between them
            return Failure(Cause.TRANSIENT, "tpuyard's database was away.", unknown_outcome=True)
        except Exception as error:
            log.exception("call.failed", tpu_id=lease.tpu_id)
            message = f"tpuyard itself failed with {type(error).__name__}. Its log has the details."
            return Failure(Cause.TRANSIENT, message, unknown_outcome=True)


def _pop(waiting: dict[str, None], count: int) -> list[str]:
    """Takes out the first so many."""
    first = list(islice(waiting, count))
    for tpu_id in first:
        del waiting[tpu_id]
    return first
