"""Taking orders from the service, and reporting back."""

from __future__ import annotations

import base64
import json
import os
import select
import subprocess
import sys
import threading
import time
from typing import Any
from urllib.parse import quote

from .files import KIB, open_pipe, poke, read_waiting
from .host import Host, find_place
from .processes import kill_orphans
from .server import Server
from .tries import STOP, Try, begin_try, current_try, outcome
from .upload import prepare

MAX_REPORT = 256 * KIB  # of output in one report


class Agent:
    """One thread repeats `listen`, which waits for orders. Another repeats `work`, which acts on them."""

    def __init__(self, host: Host) -> None:
        self.host, self.config = host, host.config
        self.place = find_place(host)
        self.changed = open_pipe(host.memory / "changed")  # poked for new orders, and when a try ends
        self.printed = open_pipe(host.memory / "printed")  # poked for new output
        headers = {"Authorization": f"Bearer {host.key()}", "Content-Type": "application/json"}
        url = f"{(self.config.url or '').rstrip('/')}/api/v1/hosts"
        self.listening, self.reporting = Server(url, headers, timeout=45), Server(url, headers, timeout=30)
        self.orders: dict[str, Any] | None = None  # None while the service cannot be reached
        self.told: dict[str, Any] | None = None  # the last report that the service took, less its output
        self.offset = 0  # how much of the current try's output the service has
        self.quiet_until = 0.0
        self.spare: subprocess.Popen[bytes] | None = None
        if self.config.at_boot:
            self.plan_boot_try()

    def plan_boot_try(self) -> None:
        """The command of the metadata starts at each boot, until the service gives orders of its own."""
        last = current_try(self.host)
        if not last:
            self.begin("boot-1")
            return
        rebooted = last.get("started") not in (None, self.host.boot)
        # A host with peers runs again even after a success, or they would wait for it in vain.
        done = last.status()["exit_status"] == 0 and len(self.place.peers) == 1
        if last.at_boot and rebooted and not done:
            self.begin(f"boot-{int(last.id[5:]) + 1}")

    def begin(self, id: str) -> Try:
        this = begin_try(self.host, id)
        self.offset, self.quiet_until = 0, 0
        return this

    def listen(self) -> None:
        """Waits for new orders. The service holds the request until it has some."""
        seen, asked_at = self.orders["tag"] if self.orders else "", time.monotonic()
        try:
            orders = json.load(self.listening.call("GET", f"/orders?seen={quote(seen, safe='')}"))
        except Exception:
            self.orders = self.told = None
            self.listening.close()
            raise
        if orders["won"] and self.host.get("won") is None:
            self.host.put("won", "")
        if orders.get("report"):
            self.told = None
        self.orders = orders
        poke(self.changed)
        if orders["tag"] == seen:
            time.sleep(max(asked_at + 1 - time.monotonic(), 0))

    def work(self) -> None:
        """Obeys and reports. If there was nothing to report, it waits for a change."""
        read_waiting(self.changed)
        pause = self.quiet_until - time.monotonic()
        if pause <= 0:
            read_waiting(self.printed)
        try:
            self.obey()
            if self.orders and self.report():
                return
        except Exception:
            self.told = None
            self.reporting.close()
            raise
        if (
            self.orders
            and not self.spare
            and (not (this := current_try(self.host)) or this.state != "running")
        ):
            self.spare_keeper()
        wakers = [self.changed, self.printed] if self.orders and pause <= 0 else [self.changed]
        # Nothing pokes a pipe when set-up ends or a keeper is killed.
        wait = self.config.look_interval if self.host.set_up else min(self.config.look_interval, 1)
        select.select(wakers, [], [], pause if pause > 0 else wait)

    def obey(self) -> None:
        """Takes the next step towards the ordered try, or the one that starts at boot."""
        this, order = current_try(self.host), (self.orders or {}).get("try")
        # A keeper that has only just ended has left a result, so the state is read again.
        if this and this.state == "running" and not this.tell(b"") and this.state == "running":
            if kill_orphans(this):
                time.sleep(0.1)
            else:
                this.end("ended", error="The process that watched the command was killed.")
            poke(self.changed)
            return
        if this and order and order["id"] != this.id:
            self.stop(this)
            told = (self.told or {}).get("try") or {}
            if told.get("id") != this.id or told["state"] not in ("ended", "lost"):
                return
        if order and (not this or order["id"] != this.id):
            this = self.begin(order["id"])
        if not this:
            return
        if order and order["step"] == "stop":
            self.stop(this)
        elif self.host.setup() == "done" and (order or this.at_boot):
            if this.at_boot:
                order = {"step": "start", **(self.config.at_boot or {})}
            assert order
            if this.state == "preparing":
                prepare(self.reporting, this, order.get("upload"))
            if this.state == "ready" and order["step"] == "start":
                self.start(this, order)

    def stop(self, this: Try) -> None:
        if not this.tell(STOP) and this.state in ("preparing", "ready"):
            this.end("ended")

    def start(self, this: Try, order: dict[str, Any]) -> None:
        place = {"TPUYARD_RANK": str(self.place.rank)}
        if self.place.peers:
            place["TPUYARD_HOSTS"] = ",".join(self.place.peers)
        if this.at_boot:
            place["TPUYARD_TRY"] = this.id[5:]
        order = {"secrets": {}, **order, "id": this.id, "env": {**place, **order.get("env", {})}}
        keeper, self.spare = self.spare_keeper(), None
        # The keeper already holds this pipe open, so the try counts as running before it has the order.
        this.memory.mkdir(parents=True, exist_ok=True)
        (self.host.memory / "spare").replace(this.control)
        # Through standard input, so that the secrets are in no file.
        threading.Thread(target=keeper.communicate, args=[json.dumps(order).encode()], daemon=True).start()

    def spare_keeper(self) -> subprocess.Popen[bytes]:
        """The keeper of the next try. It is started early, so that the try need not wait for Python."""
        if not self.spare or self.spare.poll() is not None:
            (self.host.memory / "spare").unlink(missing_ok=True)
            control = open_pipe(self.host.memory / "spare")
            try:
                self.spare = subprocess.Popen(
                    [sys.executable, "-I", "-S", sys.argv[0], str(self.host.root), "keeper"],
                    stdin=subprocess.PIPE,
                    pass_fds=[control],
                    start_new_session=True,
                )
            finally:
                os.close(control)
        return self.spare

    def report(self) -> bool:
        """Tells the service what is new, and returns whether there was anything."""
        this, data, offset = current_try(self.host), b"", 0
        status: dict[str, Any] = {
            "boot": self.host.boot,
            "address": self.place.address,
            "setup": self.host.setup(),
        }
        status["try"] = this and {"id": this.id, **this.status()}
        if this and status["try"]["state"] == "running" and this.get("started") is None:
            # Its keeper may yet die without the order, which the service repeats until it hears "running".
            status["try"].update(outcome("ready"))
        over = this and status["try"]["state"] in ("ended", "lost")
        if status == self.told and not over and self.quiet_until > time.monotonic():
            return False
        if this:
            offset, data = this.output(self.offset, MAX_REPORT + 1)
            if len(data) > MAX_REPORT:  # the end is told with the last of the output
                status["try"].update(outcome("running"))
                data = data[:MAX_REPORT]
        if status == self.told and not data:
            return False
        output = {"offset": offset, "output": base64.b64encode(data).decode()}
        body = {**status, "try": this and {**status["try"], **output}}
        answer = json.load(self.reporting.call("POST", "/report", json.dumps(body)))
        self.told = status
        if this:
            self.offset = answer["offset"]
            this.drop_output(self.offset)
            if self.offset < offset + len(data):  # it wants some again, so it has not had the end
                self.told = None
                time.sleep(max(answer["pause"], 0.2))
            elif data:
                self.quiet_until = time.monotonic() + answer["pause"]
        return True
