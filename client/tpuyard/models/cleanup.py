"""Cleanup rules, strays and alarms."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tpuyard.models.fields import (
    Duration,
    Input,
    LabelKey,
    Labels,
    Lifetime,
    Name,
    Project,
    Reply,
    Tidy,
    UserName,
    Zone,
    matching,
)
from tpuyard.models.queries import PageQuery
from tpuyard.models.times import Cron, TimeZone
from tpuyard.models.tpus import Page, Tpu

CleanupAction = Annotated[Literal["delete", "stop"], Tidy]


class Match(Input):
    """A TPU must meet every condition that is given."""

    labels: Annotated[Labels, Field(min_length=1)] | None = None
    """It has all of these labels."""
    owner: UserName | None = None
    older_than: Duration | None = None
    """Counted from when it was asked for, or adopted."""

    @model_validator(mode="after")
    def _not_everything(self) -> Self:
        if not (self.labels or self.owner or self.older_than):
            raise ValueError("give at least one of labels, owner, older_than")
        return self


class NewCleanupRule(Input):
    name: Name
    cron: Cron
    """Five fields as in crontab, or six with the seconds first."""
    timezone: TimeZone = "UTC"
    action: CleanupAction
    match: Match


class CleanupRuleChange(Input):
    """Each field that is given replaces the rule's."""

    cron: Cron | None = None
    timezone: TimeZone | None = None
    action: CleanupAction | None = None
    match: Match | None = None


class Skipped(Reply):
    """A TPU that matches, and that the rule skips or fails to stop."""

    id: str
    name: str
    reason: str


class CleanupRun(Reply):
    due_at: datetime
    """It touches only the TPUs that matched at this time."""
    starts_at: datetime
    """Later than `due_at` if it was missed, since the owners are warned first."""
    finished_at: datetime | None = None
    touched: int = 0
    """Those that it deletes or stops. One whose stop fails moves to `failed`."""
    stopping: int = 0
    """The stops that are still under way, and may yet fail."""
    skipped: int = 0
    first_skipped: list[Skipped] = []
    """Up to twenty of those skipped, with the reasons."""
    failed: int = 0
    first_failed: list[Skipped] = []
    """Up to twenty of those whose stop failed, with the reasons."""


class CleanupRule(Reply):
    name: str
    cron: str
    timezone: str
    action: str
    match: Match
    schedule: str
    """The cron expression in words."""
    next_run_at: datetime
    next_runs: list[datetime]
    """Its next five times."""
    last_run: CleanupRun | None


class CleanupPreview(Page[Tpu]):
    """The TPUs that a rule would touch now."""

    skipped: list[Skipped]
    """Those of this page that it would have to skip."""
    next_runs: list[datetime]


class Stray(Reply):
    """A resource with TPUs that no TPU accounts for."""

    name: str
    """Google's full resource name."""
    project: str
    zone: str
    kind: Literal["node", "queued_resource", "instance", "instance_group"]
    state: str
    accelerator_type: str
    provisioning_model: str
    labels: dict[str, str]
    nodes: list[str]
    """The full names of its nodes that exist."""
    dead: bool
    """A FAILED or SUSPENDED queued resource with no nodes. It holds quota, and will never run."""
    created_at: datetime
    age_seconds: float
    estimated_hourly_cost: float | None
    """US dollars an hour at list prices: 0 if it is not billing, null if the price is unknown."""
    seen_at: datetime


class StrayQuery(PageQuery):
    project: Project | None = None
    zone: Zone | None = None
    dead: bool | None = None


class UnreadZone(Reply):
    """A zone that the last sweep could not read. What is shown of it may be out of date."""

    project: str
    zone: str
    error: str


class Strays(Page[Stray]):
    unread_zones: list[UnreadZone] = []


FullName = Annotated[
    str,
    AfterValidator(str.strip),
    matching(
        r"projects/[a-z0-9.:-]{1,100}/(locations/[a-z0-9-]{1,63}/(nodes|queuedResources)"
        r"|zones/[a-z0-9-]{1,63}/(instances|instanceGroupManagers))/[\w.~+%-]{1,200}",
        "give the full name, such as projects/my-lab/locations/us-east5-b/nodes/old-tpu",
    ),
]


class StrayName(Input):
    name: FullName
    """Google's full resource name."""


class AdoptionTerms(Input):
    ttl: Lifetime
    """How long it lives from now, or `never`."""
    owner: UserName | None = None
    """By default, the admin who adopts it."""
    owner_label: LabelKey | None = None
    """The label whose value names its owner. Where that names no user, it goes to `owner`, or is refused."""


class Adoption(AdoptionTerms, StrayName):
    confirm: bool = False
    """Adopt it even if it has another installation's labels, or is dead and so is deleted at once."""


class Adoptions(AdoptionTerms):
    names: Annotated[list[FullName], Field(min_length=1, max_length=50)]
    """Google's full resource names."""


class Adopted(Reply):
    items: list[Tpu]
    refused: dict[str, str]
    """Why each of the others was not adopted, by its name."""


class Alarm(Reply):
    """Something that needs a person."""

    id: str
    """Stays the same for as long as the trouble lasts."""
    kind: Literal[
        "deletion_stuck",
        "sweep_stopped",
        "tick_stopped",
        "web_stopped",
        "hosts_unreached",
        "restored",
        "backstop_failing",
    ]
    message: str
    since: datetime
    tpu_id: str | None = None
