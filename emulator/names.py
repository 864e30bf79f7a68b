"""Resource names."""

import re
import zlib
from typing import NamedTuple

from emulator.errors import bad_request, known

_NAME = re.compile(r"projects/([^/\s]+)(?:/locations/([^/]+)(?:/([^/]+)/([^/]+))?)?")
_ZONE = re.compile(r"[a-z]+-[a-z]+\d+-[a-z][a-z0-9]*")


class Name(NamedTuple):
    project: str
    zone: str = ""
    collection: str = ""
    id: str = ""
    scope: str = "locations"  # Compute Engine says zones.

    @property
    def parent(self) -> str:
        return f"projects/{self.project}/{self.scope}/{self.zone}"

    @property
    def numbered_parent(self) -> str:
        """Some fields of Google's replies name the project by its number."""
        return f"projects/{project_number(self.project)}/locations/{self.zone}"

    def child(self, collection: str, id: str) -> "Name":
        return Name(self.project, self.zone, collection, id)

    def __str__(self) -> str:
        if self.collection:
            return f"{self.parent}/{self.collection}/{self.id}"
        return self.parent if self.zone else f"projects/{self.project}"


def parse(text: str) -> Name:
    match = _NAME.fullmatch(text)
    if not match:
        raise bad_request(f'Malformed name: "{text[:300]}"')
    name = Name(*match.groups(""))
    if name.zone not in ("", "-") and not is_zone(name.zone):
        raise known("zone_unsupported", zone=name.zone[:300])
    return name


def is_zone(text: str) -> bool:
    return bool(_ZONE.fullmatch(text))


def project_number(project: str) -> str:
    return project if project.isdigit() else str(10**11 + zlib.crc32(project.encode()))
