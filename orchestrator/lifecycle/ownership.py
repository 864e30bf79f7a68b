"""Which resource is an attempt's own, and whether one of its creates can still make another.

Google knows a resource by its name, and anybody may use a name or copy labels. So a resource is ours only
if one of our creates explains it. From then on its uid proves it, whatever happens to its labels.

A create that got no answer is sent again under the same name, but the first may only be slow. It can land
after its repeat was built and deleted, and make a twin. Two counts on the attempt keep track of this:

- `unseen_creates`: those that Google has not refused, less one once we have seen a resource. A second
  resource lowers it no further, since that may be somebody's copy, with the real twin still to come.
- `unanswered_creates`: those whose fate Google has not told us.

While both are above zero a create may still land, until `Timings.landing_window` after the last was sent.
The attempt stays open for that long, and removes what appears.
"""

from datetime import datetime

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.resource import ATTEMPT_LABEL, INSTALLATION_LABEL, Resource


def is_ours(snapshot: Snapshot, attempt: AttemptRecord, resource: Resource) -> bool:
    """Whether the resource under the attempt's name is the attempt's own."""
    labels = resource.labels
    labelled = (
        labels.get(INSTALLATION_LABEL) == snapshot.installation_id and labels.get(ATTEMPT_LABEL) == attempt.id
    )
    if resource.uid is None:  # nodes that outlived their queued resource
        return labelled or bool(attempt.seen and set(resource.node_uids) <= set(attempt.seen.node_uids))
    if is_known(attempt, resource):
        return True
    if attempt.phase == Phase.LIVE or not attempt.unseen_creates:  # a twin is never the TPU's hardware
        return False

    # Somebody may clear the labels before we first look. Our create's result still names the resource.
    create = snapshot.operation(attempt)
    if create and create.made and (create.made == resource.uid or not attempt.unanswered_creates):
        return create.made == resource.uid
    if not (attempt.uid and attempt.seen):
        return labelled
    # No create is sent once its name has been seen, so a twin is born within the window of the earlier
    # resource's birth. Both times are Google's, so this holds whatever our own clock does.
    earlier = attempt.seen.created_at
    latest = earlier + snapshot.timings.landing_window + snapshot.timings.lease
    return labelled and earlier < resource.created_at <= latest


def is_known(attempt: AttemptRecord, resource: Resource) -> bool:
    """Whether it is the resource that the attempt last saw. A node may get its id only once it is built."""
    seen = attempt.seen
    return bool(
        attempt.uid and seen and (resource.uid == attempt.uid or resource.created_at == seen.created_at)
    )


def made_nothing(attempt: AttemptRecord) -> bool:
    """Whether Google refused every create outright."""
    return not (attempt.unseen_creates or attempt.uid or attempt.seen)


def may_land_until(snapshot: Snapshot, attempt: AttemptRecord) -> datetime | None:
    """Until when one of the attempt's creates may still make a resource. None if none can."""
    if attempt.unanswered_creates and attempt.unseen_creates and attempt.create_sent_at:
        return attempt.create_sent_at + snapshot.timings.landing_window
    return None
