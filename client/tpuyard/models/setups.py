"""An installation's set-up as one document, and what applying one changes."""

from typing import Any, Literal

from tpuyard.models.cleanup import NewCleanupRule
from tpuyard.models.fields import Input, Reply
from tpuyard.models.hooks import NewHook
from tpuyard.models.people import Defaults, NewOffer, NewUser

HIDDEN = "(hidden)"
"""Stands for a value that may be secret. When it is applied, the stored value stays."""


class Setup(Input):
    """What it names is made to match it. A field that is left out goes back to its default."""

    defaults: Defaults | None = None
    users: list[NewUser] = []
    offers: list[NewOffer] = []
    """Each is known by its project, zone, accelerator type and provisioning model."""
    hooks: list[NewHook] = []
    cleanup_rules: list[NewCleanupRule] = []


class Export(Reply):
    """A `Setup`, without its empty fields and with `(hidden)` for each value that may be secret."""

    defaults: dict[str, Any]
    users: list[dict[str, Any]]
    offers: list[dict[str, Any]]
    hooks: list[dict[str, Any]]
    cleanup_rules: list[dict[str, Any]]


class ApplyQuery(Input):
    dry_run: bool = False
    """Check it and show the difference, but change nothing."""


class FieldChange(Reply):
    field: str
    before: Any
    after: Any


class SetupChange(Reply):
    what: str
    """Such as `user ada`."""
    action: Literal["add", "change"]
    fields: list[FieldChange]
    secret: str | None = None
    """That of a new hook, shown this once."""


class Applied(Reply):
    dry_run: bool
    changes: list[SetupChange]
    left: list[str]
    """What exists and is not named, and so was left as it is."""
