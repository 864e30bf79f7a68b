"""Keeps requests waiting, without a thread, until the database has news for them.

The news may come from another process, so the database is polled: once for all who watch the same thing.
"""

import asyncio
import time
from collections import defaultdict
from concurrent.futures import Executor

import structlog

from orchestrator.db.database import DATABASE_DOWN
from web.holding import Hold, Watch

POLL_SECONDS = 0.05
# Polling takes at most about one part in this many of a core, however many requests are held.
POLL_SHARE = 25

log = structlog.get_logger()


class HeldRequests:
    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._held: dict[Hold, asyncio.Future[bool]] = {}
        self._polling: asyncio.Task[None] | None = None
        self._closed = False

    async def wait(self, hold: Hold) -> bool:
        """Whether there is news. False once the time is up, or the server stops."""
        if self._closed:
            return False
        news: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._held[hold] = news
        if not self._polling or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            return await asyncio.wait_for(news, hold.seconds)
        except TimeoutError:
            return False
        finally:
            del self._held[hold]

    def close(self) -> None:
        self._closed = True
        self._release(list(self._held), news=False)

    async def _poll(self) -> None:
        loop, cost = asyncio.get_running_loop(), 0.0
        while self._held:
            await asyncio.sleep(max(POLL_SECONDS, cost * POLL_SHARE))
            if not self._closed:
                changed, cost = await loop.run_in_executor(self._threads, _changed, list(self._held))
                self._release(changed, news=True)

    def _release(self, holds: list[Hold], news: bool) -> None:
        for hold in holds:
            if (waiting := self._held.get(hold)) and not waiting.done():
                waiting.set_result(news)


def _changed(holds: list[Hold]) -> tuple[list[Hold], float]:
    """Those that have news, and the processor time that it took to find out."""
    began, changed = time.thread_time(), []
    watchers: dict[Watch, list[Hold]] = defaultdict(list)
    for hold in holds:
        watchers[hold.watch].append(hold)
    for watch, group in watchers.items():
        try:
            versions = watch(group[0].context, list({hold.key for hold in group}))
            changed += [hold for hold in group if versions.get(hold.key) != hold.seen]
        except Exception as error:
            if not isinstance(error, DATABASE_DOWN):  # an outage needs no traceback, and each view logs it
                log.exception("web.watch_failed")
            changed += group  # each view meets the fault itself, and tells its client
    return changed, time.thread_time() - began
