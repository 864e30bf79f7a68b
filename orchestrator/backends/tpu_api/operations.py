"""Google's long-running operations."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice

import structlog
from google.api_core.exceptions import NotFound
from google.cloud import tpu_v2, tpu_v2alpha1

from orchestrator.backends import kinds
from orchestrator.backends.tpu_api.clients import as_cloud_errors
from orchestrator.backends.tpu_api.errors import classify
from orchestrator.backends.tpu_api.listing import Message, uid_of
from orchestrator.backends.tpu_api.reader import Reader
from orchestrator.model.failure import FORGOTTEN, CloudError
from orchestrator.model.resource import Address, OperationStatus

MOST_PAGES = 100
WANTED_PER_PAGE = 10  # so a list that finds none of them adds at most a tenth to the calls

_RESULTS = {
    kind.pb().DESCRIPTOR.full_name: kind.pb()
    for version in (tpu_v2, tpu_v2alpha1)
    for kind in (version.Node, version.QueuedResource)
}

log = structlog.get_logger()


def status_of(operation: Message) -> OperationStatus:
    error, result = operation.error, operation.response
    kind = _RESULTS.get(result.TypeName())
    return OperationStatus(
        name=operation.name,
        done=operation.done,
        failure=classify(error.code, error.message) if error.code else None,
        made=uid_of(kind.FromString(result.value)) if kind else None,
    )


def get(reader: Reader, name: str) -> OperationStatus:
    with as_cloud_errors():
        try:
            return status_of(reader.clients.v2.get_operation({"name": name}, timeout=reader.timeout))
        except NotFound:
            return OperationStatus(name, True, FORGOTTEN)


def get_many(reader: Reader, names: Sequence[str]) -> Iterator[OperationStatus]:
    """Takes what it can from the first pages of the zone's list, and gets the rest by name."""
    wanted = dict.fromkeys(names)
    parent = names[0].partition("/operations/")[0]
    try:
        for operation in _listed(reader, parent, len(names) // WANTED_PER_PAGE):
            if operation.name in wanted:
                del wanted[operation.name]
                yield status_of(operation)
                if not wanted:
                    return
    except CloudError as error:
        log.warning("operations.unlisted", zone=parent, error=str(error))
    for name in wanted:
        yield get(reader, name)


def was_deleted(reader: Reader, address: Address, since: datetime) -> bool:
    # Replies mix project ids and numbers, so names are compared from the zone on.
    paths = [kinds.path(address), *(kinds.node_path(address, name) for name in address.node_names)]
    targets = {path.partition("/locations/")[2] for path in paths}
    for operation in _listed(reader, address.parent, MOST_PAGES):
        # Google sends this under two type names, with the same field numbers.
        about = tpu_v2.OperationMetadata.pb().FromString(operation.metadata.value)
        deletes = about.verb == "delete" and not operation.error.code
        if (
            deletes
            and about.target.partition("/locations/")[2] in targets
            and about.create_time.ToDatetime(UTC) >= since
        ):
            return True
    return False


def _listed(reader: Reader, parent: str, most_pages: int) -> Iterator[Message]:
    for page in islice(reader.pages(reader.clients.v2.list_operations, {"name": parent}), most_pages):
        yield from page.operations
