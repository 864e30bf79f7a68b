"""One thread that plays many: each task is a greenlet, and virtual time jumps from event to event."""

import heapq
from datetime import timedelta
from itertools import count

from greenlet import getcurrent, greenlet


class Crash(BaseException):
    """`kill -9`. No `except Exception` can catch it."""


class Task(greenlet):
    def __init__(self, run, label, process):
        super().__init__(run)
        self.label, self.process = label, process
        self.gets = {}  # its last of each name
        self.failed_reads = []


class Loop:
    def __init__(self, clock):
        self.clock = clock
        self.tasks = {}  # in the order of their starts, which a set would lose
        self._events = []
        self._order = count()

    def after(self, seconds, action, *args):
        at = self.clock.now + timedelta(seconds=seconds)
        heapq.heappush(self._events, (at, next(self._order), action, args))

    def start(self, run, label, process):
        def body():
            try:
                run()
            except Crash:
                pass
            finally:
                del self.tasks[task]

        task = Task(body, label, process)
        self.tasks[task] = None
        task.switch()

    def sleep(self, seconds):
        """Lets everything else run. A task whose process died meanwhile never goes on."""
        task = getcurrent()
        self.after(seconds, task.switch)
        task.parent.switch()
        if task.process.dead:
            raise Crash

    def run(self, seconds):
        end = self.clock.now + timedelta(seconds=seconds)
        while self._events and self._events[0][0] <= end:
            at, _, action, args = heapq.heappop(self._events)
            self.clock.now = max(self.clock.now, at)
            action(*args)
        self.clock.now = max(self.clock.now, end)

    def close(self):
        for task in list(self.tasks):
            task.process.dead = True
            task.throw(Crash)
        self._events.clear()
