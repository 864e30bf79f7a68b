"""Group commit: writers that would wait for each other anyway share one transaction and one sync to disk."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from sqlalchemy import Connection

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def once_per_group(read: Callable[[Connection, *Arguments], T]) -> Callable[[Connection, *Arguments], T]:
    """Has a group share the result of a read. It is for settings, which no work in a group may change."""

    @wraps(read)
    def shared(connection: Connection, /, *arguments: *Arguments) -> T:
        results: dict[object, T] = connection.get_execution_options().get("group_reads", {})
        if (key := (read, arguments)) not in results:
            results[key] = read(connection, *arguments)
        return results[key]

    return shared


class _Writer(NamedTuple):
    work: Callable[[Connection], Any]
    outcome: Future[Any]
    """Cancelled if the group was rolled back."""


class GroupCommit:
    """One caller leads: it does the work of all who wait, one after another, and commits."""

    def __init__(self, write: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._write = write
        self._waiting = deque[_Writer]()
        self._has_leader = False
        self._changed = threading.Condition()

    def run(self, work: Callable[[Connection], T]) -> T:
        """Returns once the work is committed. It may run on another thread, and again after a rollback."""
        outcome = Future[T]()
        with self._changed:
            self._waiting.append(_Writer(work, outcome))
            self._changed.wait_for(lambda: outcome.done() or not self._has_leader)
            if leads := not outcome.done():
                self._has_leader = True
        if leads:
            self._lead()
        if not outcome.cancelled():
            return outcome.result()
        with self._write() as connection:  # alone, so that nobody fails for another's fault
            return work(connection)

    def _lead(self) -> None:
        group, results = list[_Writer](), []
        try:
            with self._write() as connection:
                connection.execution_options(group_reads={})
                while self._waiting:
                    group.append(self._waiting.popleft())
                    results.append(group[-1].work(connection))
            for writer, result in zip(group, results, strict=True):
                writer.outcome.set_result(result)
        except BaseException as error:
            with self._changed:
                group += self._waiting
                self._waiting.clear()
            if len(group) == 1:  # it was alone already
                group[0].outcome.set_exception(error)
            for writer in group:
                writer.outcome.cancel()
        finally:
            with self._changed:
                self._has_leader = False
                self._changed.notify_all()
