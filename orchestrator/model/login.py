"""Who may log in to a TPU's hosts without gcloud."""

import re
from dataclasses import dataclass

KEYS = "ssh-keys"


@dataclass(frozen=True)
class Login:
    """The owner's public keys, as they were when the TPU was asked for."""

    owner: str
    keys: tuple[str, ...]

    @property
    def user(self) -> str:
        """The account on the hosts. Google's guest agent makes it, and gives it sudo."""
        name = re.sub("[^a-z0-9_-]", "_", self.owner.partition("@")[0])
        # An image has accounts and groups of its own, such as `admin` and `root`.
        return f"yard-{name}"[:32]

    def added_to(self, metadata: dict[str, str]) -> dict[str, str]:
        """Keys that the request names itself stay. Hosts publish their own keys as guest attributes."""
        lines = [*metadata.get(KEYS, "").splitlines(), *(f"{self.user}:{key}" for key in self.keys)]
        return metadata | {KEYS: "\n".join(dict.fromkeys(lines)), "enable-guest-attributes": "TRUE"}
