"""The doctor's checks beyond the API: subnets, accounts, the hosts' address, the backstop and secrets."""

from collections.abc import Iterator
from typing import Any

import httpx
from sqlalchemy import select

from launcher.findings import Finding, failed, fine, note
from launcher.storage import read_if_usable
from orchestrator.backends import projects
from orchestrator.backends.cloud_tasks import CloudTasks
from orchestrator.backends.rest import Rest
from orchestrator.db.tables.placement import zones
from orchestrator.limits import defaults
from orchestrator.model import hardware
from orchestrator.model.failure import Cause, CloudError
from orchestrator.placement.zones import is_zone
from orchestrator.runs.secrets import KEY_FILE, count_undecryptable
from orchestrator.settings import Settings
from tpuyard.models.fields import format_duration

SECONDS = 10


def examine(settings: Settings, rest: Rest | None) -> Iterator[Finding]:
    """Without `rest`, Google cannot be asked."""
    yield address(settings)
    if not settings.backstop_queue:
        yield note(
            "backstop", "It is off, so TPUs do not expire while tpuyard is down.", "See docs/backstop.md."
        )
    elif rest:
        yield backstop(rest, settings.backstop_queue, settings)
    if rest and not settings.emulator_host:  # the emulator has neither networks nor IAM
        usual, places = _in_use(settings)
        for project, region in sorted(places):
            yield subnet(rest, project, region, usual)
        named = [*settings.service_accounts, usual.get("service_account"), settings.backstop_account]
        for name in dict.fromkeys(filter(None, named)):
            yield account(rest, name)


def address(settings: Settings) -> Finding:
    if not (url := settings.host_address):
        remedy = "Set TPUYARD_HOST_URL to where TPUs can reach this service."
        return note(
            "hosts", "They have no address to call, which uploads, secrets and live logs need.", remedy
        )
    try:
        httpx.get(f"{url.rstrip('/')}/healthz", timeout=SECONDS).raise_for_status()
    except httpx.HTTPError as error:
        why = str(error).partition("\n")[0] or type(error).__name__
        remedy = "Start the service, and check that name's DNS record, certificate and firewall."
        return failed("hosts", f"{url} does not answer as tpuyard: {why}", remedy)
    return fine("hosts", f"{url} answers this machine. TPUs need a route to it too.")


def backstop(rest: Rest, queue: str, settings: Settings) -> Finding:
    try:
        if not CloudTasks(rest).is_running(queue):
            return failed("backstop", f"{queue} is paused, so it ends nothing.", "Resume it.")
        next(CloudTasks(rest).names(queue), None)
    except CloudError as error:
        return failed("backstop", f"{queue} cannot be read: {error}", "See docs/backstop.md for the roles.")
    return fine(
        "backstop", f"Its queue runs, and ends a TPU {format_duration(settings.backstop_grace)} after expiry."
    )


def secrets(settings: Settings) -> Iterator[Finding]:
    if lost := read_if_usable(settings, lambda connection: count_undecryptable(connection, settings)):
        yield failed(
            "secrets",
            f"Users' secrets that cannot be decrypted, so that runs which name them fail: {lost}.",
            f"Give their key as TPUYARD_SECRET_KEY or in {settings.data_dir / KEY_FILE}, "
            "or have their owners set them again.",
        )


def subnet(rest: Rest, project: str, region: str, usual: dict[str, Any]) -> Finding:
    name = usual.get("subnetwork") or "default"
    it = f"The subnet {name} in {region}"
    try:
        found = projects.subnet(rest, project, region, name)
        if usual.get("internal_ips"):
            remedy = f"Run deploy/install.sh with --region {region}, or set that up yourself."
            if not found.get("privateIpGoogleAccess"):
                return failed(
                    "network", f"{it} lacks Private Google Access, which internal_ips needs.", remedy
                )
            if not projects.has_nat(rest, found):
                return note("network", f"{it} has no NAT, so its hosts cannot reach the internet.", remedy)
    except CloudError as error:
        if error.failure.cause == Cause.NOT_FOUND:
            return failed("network", f"{it} does not exist.", "Make it, or set a default `subnetwork`.")
        remedy = "The check needs compute.subnetworks.get and compute.routers.list."
        return note("network", f"{it} could not be checked: {error}", remedy)
    return fine("network", f"{it} exists.")


def account(rest: Rest, name: str) -> Finding:
    remedy = "Give the service's account roles/iam.serviceAccountUser on it."
    try:
        if not projects.may_act_as(rest, name):
            return failed("accounts", f"The service may not attach {name}.", remedy)
    except CloudError as error:
        report = failed if error.failure.cause == Cause.NOT_FOUND else note
        return report(
            "accounts", f"{name} could not be checked: {error}", "Check its spelling, and the IAM API."
        )
    return fine("accounts", f"The service may attach {name}.")


def _in_use(settings: Settings) -> tuple[dict[str, Any], set[tuple[str, str]]]:
    """The defaults for requests, and each project and region that they name or that has been asked."""
    usual = read_if_usable(settings, lambda connection: defaults.get(connection).request) or {}
    rows = read_if_usable(settings, lambda connection: connection.execute(select(zones)).all())
    places = [(row.project, row.zone) for row in rows or []]
    places += [(usual.get("project") or settings.project, zone) for zone in usual.get("zones") or []]
    return usual, {(project, hardware.region(zone)) for project, zone in places if is_zone(zone)}
