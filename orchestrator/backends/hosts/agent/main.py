"""The two programs on a host. ROOT is / on a TPU.

agent.pyz ROOT           takes orders from the service, ships output, and writes guest attributes
agent.pyz ROOT keeper    runs the command of one try, which the agent gives it on standard input
"""

from __future__ import annotations

import json
import random
import sys
import threading
import time
from pathlib import Path
from typing import Callable

from .attributes import Attributes
from .files import open_pipe, poke
from .host import Host, log
from .keeper import keep
from .orders import Agent
from .tries import Try


def main(root: str, role: str = "agent") -> None:
    {"agent": run_agent, "keeper": run_keeper}[role](Path(root))


def run_agent(root: Path) -> None:
    host = Host(root)
    agent = Agent(host)
    steps = [agent.work]
    if host.config.url:
        steps.append(agent.listen)
    if host.config.metadata:
        steps.append(Attributes(host, agent.place.rank).write_attributes)
    for step in steps:
        threading.Thread(target=repeat, args=[step], daemon=True).start()
    if host.config.metadata:
        threading.Event().wait()
    else:
        sys.stdin.read()  # a local host's agent ends with the process that started it


def run_keeper(root: Path) -> None:
    if text := sys.stdin.read():  # nothing comes if the agent ends first
        host, order = Host(root), json.loads(text)
        keep(Try(host, order["id"]), order)
        poke(open_pipe(host.memory / "changed"))


def repeat(step: Callable[[], None]) -> None:
    """Calls `step` for ever. After a failure it waits, for up to five seconds."""
    wait, logged = 0.1, ""
    while True:
        try:
            step()
            wait, logged = 0.1, ""
        except Exception as error:
            if repr(error) != logged:
                logged = repr(error)
                log(f"{step.__name__} failed, and will be tried again: {logged}")
            time.sleep(wait * random.uniform(0.5, 1))
            wait = min(wait * 1.5, 5)
