"""The client of a tpuyard service: `from tpuyard import Yard`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tpuyard.client import Yard

__all__ = ["Yard"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts without pydantic and httpx.
    if name == "Yard":
        from tpuyard.client import Yard

        return Yard
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
