"""`tpuyard doctor --trial`: one real TPU through the running service, and a report that is safe to share."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from launcher.findings import Finding, failed, fine, note
from tpuyard import Yard, __version__
from tpuyard.errors import NotFound, YardError
from tpuyard.models.fields import format_duration
from tpuyard.models.tpus import Tpu

SMALLEST = ("v5litepod-1", "v6e-1")
TTL, MAX_WAIT = timedelta(minutes=15), timedelta(minutes=15)
DELETION_SECONDS = 900
COMMAND = (
    'echo "python=$(python3 -V)"; echo "chips=$(ls /dev/accel[0-9]* /dev/vfio/[0-9]* 2>/dev/null | wc -l)"'
)


def run(
    yard: Yard, accelerator_type: str | None, zone: str | None, approve: Callable[[str], None]
) -> Iterator[Finding]:
    """Nothing is made if `approve`, which is told the cost, raises."""
    first, *others = [accelerator_type] if accelerator_type else SMALLEST
    request: dict[str, Any] = {
        "name": f"trial-{secrets.token_hex(3)}",
        "accelerator_type": first,
        "alternatives": [{"accelerator_type": other} for other in others],
        "zones": [zone or "*"],
        "ttl": format_duration(TTL).replace(" ", ""),
        "max_wait": format_duration(MAX_WAIT).replace(" ", ""),
        "race": 1,
        "command": COMMAND,
    }
    plan = yard.api.call("POST", "/tpus/-/plan", request)["items"]
    prices = [each["hourly_cost"] for each in plan]
    known = [price for price in prices if price is not None]
    cost = f"about ${max(known) * (TTL / timedelta(hours=1)):.2f} at most" if known else "an unknown amount"
    unpriced = " Some zones have no known price." if known and None in prices else ""
    types = " or ".join(dict.fromkeys(each["accelerator_type"] for each in plan))
    approve(f"The trial makes one {types}, for at most {request['ttl']}. That costs {cost}.{unpriced}")

    project, seen = yard.api.call("GET", "/me")["project"], list[Finding]()

    def look(tpu: Tpu) -> None:
        if tpu.state == "ready" and not seen:
            seen.extend(_while_ready(yard, tpu))

    try:
        tpu = yard.wait_until_ended(yard.submit(request).tpu, on_progress=look)
    finally:
        with suppress(NotFound):  # by name, since the answer to the request may be what was lost
            yard.wait_until_ended(yard.delete(request["name"]).tpu, timeout=DELETION_SECONDS)
    yield note("version", f"tpuyard {__version__}. Project names, accounts and addresses are left out.")
    for finding in [*_outcome(yard, tpu), *seen]:
        yield finding._replace(message=_without_secrets(finding.message, {project, tpu.request.project}))


def _while_ready(yard: Yard, tpu: Tpu) -> Iterator[Finding]:
    if tpu.ends_by:
        yield fine("backstop", "Google took the task that would have ended it.")
    else:
        yield note("backstop", "It had none when it became ready.")
    try:
        names = sorted({each.namespace for each in yard.guest_attributes(tpu)})
    except YardError as error:
        yield failed("attributes", f"Guest attributes could not be read: {error}")
    else:
        yield note(
            "attributes", f"When it was ready, its host had published: {', '.join(names) or 'nothing'}."
        )


def _outcome(yard: Yard, tpu: Tpu) -> Iterator[Finding]:
    for event in yard.events(tpu):
        if event.type in ("call.failed", "attempt.ended", "backstop.failed", "tpu.preempted"):
            report = failed if event.type == "backstop.failed" else note
            yield report("Google", f"After {format_duration(event.at - tpu.created_at)}: {event.message}")
    if not tpu.ready_at:
        yield failed("create", f"It never became ready ({tpu.reason}). {tpu.message}")
        return
    took = format_duration(tpu.ready_at - tpu.created_at)
    yield fine("create", f"A {tpu.accelerator_type} was ready in {tpu.zone} after {took}.")
    if tpu.reason != "finished" or not tpu.results:
        yield failed("command", f"It did not finish ({tpu.reason}). {tpu.message}")
    else:
        said = dict(re.findall(r"^(python|chips)=([\w. ]*)$", tpu.results[0].output or "", re.MULTILINE))
        yield fine("command", f"It ran, and found {said.get('python') or 'no Python'}.")
        if not int(said.get("chips", "").strip() or 0):
            yield note("chips", "None is under /dev/accel* or /dev/vfio, where idle_timeout looks for them.")
    yield fine("delete", "Google says that nothing is left of it.")


def _without_secrets(text: str, projects: set[str | None]) -> str:
    text = re.sub(r"https?://\S+|[\w.+-]+@[\w.-]+|\b\d{1,3}(\.\d{1,3}){3}\b|\b\d{10,}\b", "***", text)
    for project in filter(None, projects):
        text = re.sub(rf"\b{re.escape(project)}\b", "PROJECT", text)
    return text
