"""The doctor's checks of Compute Engine, for an installation that uses it. All are reads."""

from collections.abc import Iterator

from sqlalchemy import select

from launcher import doctor_google
from launcher.findings import Finding, failed, fine, note
from launcher.storage import read_if_usable
from orchestrator.backends import kinds, shapes
from orchestrator.backends.compute.backend import Compute
from orchestrator.backends.credentials import find_credentials
from orchestrator.backends.rest import Rest
from orchestrator.db.tables.placement import zones
from orchestrator.model.errors import CannotStart
from orchestrator.model.failure import CloudError
from orchestrator.settings import Settings

SUBJECT = "Compute"
ROLE = "roles/compute.instanceAdmin.v1"

_MADE = ("instances", "instanceTemplates", "instanceGroupManagers", "resourcePolicies")
NEEDED = [
    *(f"compute.{kind}.{verb}" for kind in _MADE for verb in ("create", "delete", "get", "list")),
    "compute.disks.create",
    "compute.disks.setLabels",
    "compute.instanceGroups.create",
    "compute.instanceGroups.delete",
    "compute.instanceTemplates.useReadOnly",
    "compute.instances.getGuestAttributes",
    "compute.instances.setLabels",
    "compute.instances.setMetadata",
    "compute.instances.setServiceAccount",
    "compute.instances.setTags",
    "compute.regionOperations.get",
    "compute.resourcePolicies.use",
    "compute.subnetworks.use",
    "compute.subnetworks.useExternalIp",
    "compute.zoneOperations.get",
    "compute.zoneOperations.list",
]


def examine(settings: Settings, asked: bool) -> Iterator[Finding]:
    """Checks each project that has used Compute Engine and, if `asked`, the installation's own."""
    places = ({settings.project: shapes.ZONES[0]} if asked else {}) | _used(settings)
    for project, zone in places.items():
        try:
            Compute(Rest(settings)).list_zone(project, zone)
            yield fine(SUBJECT, f"Compute Engine answers for {project}.")
            if not settings.emulator_host:
                yield _permissions(project)
            if not settings.emulator_host and settings.backstop_queue:
                why = f"Whether {settings.backstop_account} may delete in {project} is not checked."
                yield note(SUBJECT, why, "See docs/backstop.md for the rights that Compute Engine adds.")
        except (CloudError, CannotStart) as error:
            why = str(error).partition(" Run `tpuyard doctor")[0]
            yield failed(SUBJECT, f"{zone} of {project} cannot be read: {why}", f"The service needs {ROLE}.")


def _used(settings: Settings) -> dict[str, str]:
    """One zone for each project."""
    query = select(zones).filter_by(api=kinds.COMPUTE)
    rows = read_if_usable(settings, lambda connection: connection.execute(query).all())
    return {row.project: row.zone for row in rows or []}


def _permissions(project: str) -> Finding:
    granted = doctor_google.granted(find_credentials(), project, NEEDED)
    if isinstance(granted, Finding):
        return granted
    if missing := [name for name in NEEDED if name not in granted]:
        return failed(SUBJECT, f"Missing: {', '.join(missing)}.", f"Give the service's account {ROLE}.")
    return fine(SUBJECT, "Every permission is granted.")
