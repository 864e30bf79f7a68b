"""Uploads: a folder for a run to start in, as a gzipped tar archive that is named by its SHA-256."""

from typing import Annotated

from pydantic import Field

from tpuyard.models.fields import Input, Reply

LARGEST_UPLOAD = 100 * 2**20
PIECE = 2**20


class PieceQuery(Input):
    size: Annotated[int, Field(gt=0)]
    """Of the whole archive, in bytes: at most 100 MiB."""
    offset: Annotated[int, Field(ge=0, le=LARGEST_UPLOAD)] = 0
    """Where the body belongs in the archive."""


class Upload(Reply):
    digest: str
    size: int
    received: int
    """The offset of the next piece to send. The upload is complete when it equals `size`."""
