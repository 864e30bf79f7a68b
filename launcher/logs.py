"""One stream of logs on standard error: readable on a terminal, and JSON lines anywhere else."""

import logging
import os
import sys
import time

import structlog
from structlog.typing import EventDict, Processor

REPEAT_SECONDS = 30


class _WithoutRepeats:
    """While the broker or the database is away, every tick would give the same warning."""

    def __init__(self) -> None:
        self._period, self._seen = 0, set[str]()

    def __call__(self, _: object, level: str, line: EventDict) -> EventDict:
        if level == "warning":
            if (period := int(time.monotonic() // REPEAT_SECONDS)) != self._period:
                self._period, self._seen = period, set()
            if (text := repr(line)) in self._seen:
                raise structlog.DropEvent
            self._seen.add(text)
        return line


def set_up_logs(level: str = "info") -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "error")  # gRPC writes its own lines, in its own format
    on_terminal = sys.stderr.isatty()
    stamp = "%H:%M:%S" if on_terminal else "iso"
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(stamp, utc=not on_terminal),
        structlog.processors.format_exc_info,  # plain tracebacks: rich ones show variables, secrets too
    ]
    render: Processor = (
        structlog.dev.ConsoleRenderer(pad_event_to=20, exception_formatter=structlog.dev.plain_traceback)
        if on_terminal
        else structlog.processors.JSONRenderer()
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        render, foreign_pre_chain=[*shared, structlog.stdlib.add_logger_name]
    )
    # Through `logging`, which carries on when the log cannot be written.
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    # Below warnings, libraries log every task and every address that they call.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    ours = logging.getLogger("tpuyard")
    ours.setLevel(level.upper())
    ours.handlers, ours.propagate = [logging.StreamHandler(sys.stderr)], False  # its lines come rendered
    structlog.configure(
        processors=[_WithoutRepeats(), *shared, render],
        logger_factory=lambda *_: ours,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
