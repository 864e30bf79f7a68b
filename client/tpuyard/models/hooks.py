"""Webhooks, through which pipelines start and end TPUs."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from tpuyard.models.fields import Delay, Input, Name, Reply, Tidy, UserName
from tpuyard.models.queries import PageQuery
from tpuyard.models.request import Word
from tpuyard.models.tpus import Tpu


class Sender(StrEnum):
    TOKEN = "token"
    STANDARD = "standard"
    GITHUB = "github"
    GITLAB = "gitlab"
    MLFLOW = "mlflow"
    WANDB = "wandb"
    HUGGINGFACE = "huggingface"
    GOOGLE = "google"


class Outcome(StrEnum):
    PROVISIONED = "provisioned"
    TORN_DOWN = "torn_down"
    DUPLICATE = "duplicate"
    IGNORED = "ignored"
    REJECTED = "rejected"
    UNVERIFIED = "unverified"


def _one_line(secret: str) -> str:
    if not (secret.strip() and secret.strip().isprintable()):
        raise ValueError("must be one line of text")
    return secret.strip()


Expression = Annotated[str, Field(min_length=1, max_length=2000, examples=["status == 'started'"])]
Secret = Annotated[str, Field(max_length=1000), AfterValidator(_one_line)]


class HookChange(Input):
    """Each field that is given replaces the hook's, and null brings back its default."""

    secret: Secret | None = None
    """What the sender proves itself with. By default, a new one. The one before it works for another day."""
    user: UserName | None = None
    """Who owns the hook's TPUs, and whose limits apply. By default a member of its own, `hook-NAME`."""
    enabled: bool = True
    """A hook that is not enabled starts nothing, but still ends its runs."""
    key: Expression | Annotated[list[Expression], Field(min_length=1, max_length=10)] | None = None
    """Names the run. Like the conditions, it is JMESPath over the payload, and the sender may bring one."""
    provision_when: Expression | None = None
    """True when the run needs its TPU."""
    teardown_when: Expression | None = None
    """True when the run is over."""
    filter: Expression | None = None
    """Every delivery must pass this. `github` and `gitlab` require it."""
    template: dict[str, Any] = {}
    """A request for a TPU, without its name."""
    fields: Annotated[dict[str, Expression], Field(max_length=100)] = {}
    """The request fields that a payload may set, such as `ttl` or `labels.team`."""
    service_account: Annotated[Word, Tidy] | None = None
    """For `google`: the e-mail address of the one account that may call."""
    audience: Word | None = None
    """For `google`: the audience of its tokens, which Google sets to the hook's URL unless told otherwise."""


class NewHook(HookChange):
    name: Name
    """Senders call `POST /hooks/{name}`."""
    sender: Annotated[Sender, Tidy] = Sender.TOKEN
    """How a delivery is verified."""


class Rotation(Input):
    secret: Secret | None = None
    """By default, a new one."""
    overlap: Delay = "24h"
    """How long the secret before it still works. Use `0s` if that one has leaked."""


class Hook(Reply):
    name: str
    sender: Sender
    user: str
    enabled: bool
    key: str | list[str]
    provision_when: str
    teardown_when: str | None
    filter: str | None
    template: dict[str, Any]
    fields: dict[str, str]
    service_account: str | None
    audience: str | None
    created_at: datetime
    old_secret_until: datetime | None = None
    """When the secret before the current one stops working."""
    secret: str | None = None
    """Shown only in the answer to the call that sets it."""


class HookAnswer(Reply):
    """What a sender is told."""

    outcome: Outcome
    reason: str
    key: str | None = None
    tpu: Tpu | None = None


class Trial(Input):
    """A delivery to try. It needs no proof, and has no effect."""

    payload: Any
    headers: Annotated[dict[str, str], Field(max_length=100)] = {}


class Delivery(Reply):
    """One call of a hook. Its headers and body are not kept, since either may hold secrets."""

    id: str
    at: datetime
    outcome: Outcome
    reason: str
    key: str | None
    tpu_id: str | None
    sender_id: str | None
    """The sender's own id for the delivery, if it has one."""


class DeliveryQuery(PageQuery):
    outcome: Annotated[Outcome, Tidy] | None = None


class CallbackSecret(Reply):
    secret: str
    """The Standard Webhooks key that signs every callback."""
