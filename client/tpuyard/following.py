"""Reading a run's log by its cursor, so that no restart of the service loses or repeats a line."""

import time
from collections.abc import Iterator

from tpuyard.errors import Unreachable
from tpuyard.lines import Line, Lines
from tpuyard.models.logs import RunLog
from tpuyard.models.runs import Run, RunState
from tpuyard.replies import parse
from tpuyard.transport import LONGEST_OUTAGE, Api, path_of

LONGEST_HOLD = 10.0
HOLD_WHILE_WAITING = 2.0  # the run's message changes often then, and that wakes no held request
PAUSE = 0.05  # while lines pour in, this makes for fewer requests with more in each


class LogReader:
    def __init__(self, api: Api, run: Run, worker: int | None = None, try_number: int | None = None) -> None:
        self.run = run
        """The run as the last answer showed it."""
        self.more = True
        """More of the log may be stored already."""
        self._api, self._filter = api, {"worker": worker, "try": try_number}
        self._cursor, self._lines = 0, Lines()
        self._silent_since: float | None = None

    @property
    def ended(self) -> bool:
        """Whether the run has ended, and all of its log has been read."""
        return bool(self.run.ended_at) and not self.more

    def stored(self) -> Iterator[Line]:
        """Every line that is there now, finished or not."""
        while self.more:
            yield from self._next_page(wait=0)
        yield from self._lines.finish()

    def read(self, wait: float = LONGEST_HOLD) -> list[Line]:
        """The next lines, after waiting for some for at most `wait` seconds. An outage is sat out."""
        if wait and not self.more:
            time.sleep(PAUSE)
        longest = HOLD_WHILE_WAITING if self.run.state == RunState.WAITING else LONGEST_HOLD
        try:
            return self._next_page(min(wait, longest))
        except Unreachable:
            self._silent_since = self._silent_since or time.monotonic()
            if time.monotonic() - self._silent_since > LONGEST_OUTAGE:
                raise
            return []

    def _next_page(self, wait: float) -> list[Line]:
        query = self._filter | {"cursor": self._cursor, "wait": round(wait, 3)}
        page = parse(RunLog, self._api.call("GET", path_of("runs", self.run.id, "log"), query=query))
        self.run, self.more, self._cursor, self._silent_since = page.run, page.more, page.cursor, None
        return [*self._lines.add(page.items), *(self._lines.finish() if self.ended else [])]
