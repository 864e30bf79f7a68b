"""Reporting through guest attributes, which needs no address of the service."""

from __future__ import annotations

import base64
import time
from http.client import HTTPException

from .files import read_text
from .host import Host, log
from .server import Refused
from .tries import MAX_ATTRIBUTE, Try, current_try, outcome
from .usage import in_use


class Attributes:
    def __init__(self, host: Host, rank: int) -> None:
        self.host, self.config, self.rank = host, host.config, rank
        self.published: dict[str, tuple[str | None, int]] = {}  # each attribute's value and round
        self.round = 0
        self.used_at: int | None = None

    def write_attributes(self) -> None:
        """Google allows a host ten calls on these a minute, and may drop a value under load."""
        this = current_try(self.host)
        status = this.status() if this else outcome("ended")
        now = int(float(read_text(self.host.root / "proc/uptime").split()[0]))  # unlike the date, never jumps
        busy = self.host.setup() != "done" or status["state"] in ("preparing", "ready", "running")
        if self.used_at is None or busy or in_use(self.host.root):
            self.used_at = now
        if self.config.url:
            self.publish("host", self.host.proof(self.rank))
        if this and this.at_boot and status["state"] == "ended":
            # The service deletes the TPU when it sees the status, so the output goes first.
            if self.publish_output(this, status["error"]):
                self.publish("exit", str(1 if status["exit_status"] is None else status["exit_status"]))
        elif self.config.at_boot:
            self.publish("exit", None)  # that of an earlier boot
            if this and this.at_boot and self.round % 3 == 1:  # a preemption leaves no time for it
                self.publish_output(this)
        if self.round % 3 == 0:
            self.publish("idle", f"{now - self.used_at} {int(time.time())}", again_after=0)
        self.round += 1
        time.sleep(self.config.look_interval)

    def publish_output(self, this: Try, error: str | None = None) -> bool:
        output = this.last_output(MAX_ATTRIBUTE) + (f"tpuyard: {error}\n".encode() if error else b"")
        return self.publish("output", f"{base64.b64encode(output[-MAX_ATTRIBUTE:]).decode()}\n")

    def publish(self, name: str, value: str | None, again_after: int = 30) -> bool:
        """Writes or removes a guest attribute, unless that was done in the last `again_after` rounds."""
        last = self.published.get(name)
        if not last or last[0] != value or self.round >= last[1] + again_after:
            try:
                method = "DELETE" if value is None else "PUT"
                self.host.ask_metadata(method, f"guest-attributes/tpuyard/{name}", value)
            except (OSError, HTTPException, Refused) as error:
                log(f"cannot write the guest attribute {name}: {error}")
                return False
            self.published[name] = value, self.round
        return True
