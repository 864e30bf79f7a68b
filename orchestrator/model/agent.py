"""What the agent on a TPU's hosts is told when the TPU is created."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AgentSetup:
    url: str | None = None
    """The address at which hosts reach the service. Without one, they report through guest attributes."""
    attempt: str = ""
    hold: bool = False
    """Whether the user's scripts wait until the host is told that its attempt has won."""
    boot_command: bool = True
    """Whether the request's command starts at boot, without an order."""
