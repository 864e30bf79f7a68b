"""The folders that runs start in."""

from flask import Blueprint, request

from orchestrator.runs import uploads
from tpuyard.models.people import Role
from tpuyard.models.uploads import PieceQuery, Upload
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context

blueprint = Blueprint("uploads", __name__, url_prefix=API)


@blueprint.put("/uploads/<digest>")
@allow(Role.MEMBER)
@endpoint()
def upload_piece(digest: str, query: PieceQuery) -> Upload:
    """Upload a piece of a folder

    The folder is a gzipped tar archive, and `digest` is its SHA-256 in hex, which a run takes as `workdir`.
    The body is the archive's 1 MiB from `offset`, or its rest. Go on from `received` until that is `size`.
    """
    return uploads.receive(current_context(), actor(), digest, query, request.get_data())
