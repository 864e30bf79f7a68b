"""What a user asks for."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from tpuyard.models.fields import (
    NEVER,
    AcceleratorType,
    Delay,
    Duration,
    Input,
    Labels,
    Lifetime,
    Name,
    Project,
    ProvisioningModel,
    Tidy,
    UserName,
    ZonePattern,
    matching,
    parse_duration,
)
from tpuyard.models.times import Cron, TimeZone

STARTUP_SCRIPT_KEY = "startup-script"
FLEX_START = "flex_start"
LONGEST_FLEX_START = timedelta(days=7)


def _unix_lines(text: str) -> str:
    """Browsers and Windows editors send CRLF, which bash takes for part of the command."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _unix_scripts(metadata: dict[str, str]) -> dict[str, str]:
    return {
        key: _unix_lines(text) if key.endswith("-script") or text.startswith(("#!", "\ufeff#!")) else text
        for key, text in metadata.items()
    }


Word = Annotated[str, AfterValidator(str.strip), matching(r"[!-~]{1,300}", "must be one word")]
Script = Annotated[str, Field(min_length=1, max_length=64 * 1024), AfterValidator(_unix_lines)]
Url = Annotated[str, Field(max_length=2000), AfterValidator(lambda text: str(HttpUrl(text)))]
Description = Annotated[str, Field(max_length=512)]
MetadataKey = Annotated[str, matching(r"[A-Za-z0-9_-]{1,128}", "use up to 128 letters, digits, _ and -")]
Metadata = Annotated[
    dict[MetadataKey, Annotated[str, Field(max_length=256 * 1024)]],
    Field(max_length=100),
    AfterValidator(_unix_scripts),
]
Tag = Annotated[
    str, Tidy, matching(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?", "a tag is up to 63 of a-z, 0-9 and -")
]
Tags = Annotated[list[Tag], Field(max_length=64)]

OUR_VARIABLES = ("TPUYARD_RUN", "TPUYARD_TRY", "TPUYARD_INDEX", "TPUYARD_RANK", "TPUYARD_HOSTS")


def _not_ours(name: str) -> str:
    if name in OUR_VARIABLES:
        raise ValueError(f"tpuyard sets {name} itself")
    return name


Variable = Annotated[
    str,
    matching(
        r"[A-Za-z_][A-Za-z0-9_]{0,127}", "use up to 128 letters, digits and _, starting with a letter or _"
    ),
    AfterValidator(_not_ours),
]


def _small(env: dict[str, str]) -> dict[str, str]:
    if sum(len(name) + len(value.encode()) for name, value in env.items()) > 64 * 1024:
        raise ValueError("must be at most 64 KiB in all")
    return env


Env = Annotated[dict[Variable, str], Field(max_length=200), AfterValidator(_small)]
SecretNames = Annotated[list[Variable], Field(max_length=50)]
Retries = Annotated[int, Field(ge=0, le=100)]


Zones = Annotated[list[ZonePattern], Field(min_length=1, max_length=64)]


ApiName = Annotated[Literal["tpu", "compute"], Tidy]
OnPreemption = Annotated[Literal["delete", "recreate", "recreate_in_region"], Tidy]
OnIdle = Annotated[Literal["delete", "stop"], Tidy]


class Alternative(Input):
    """Something else that would do. What it leaves out is as in the request."""

    accelerator_type: AcceleratorType | None = None
    zones: Zones | None = None
    provisioning_model: ProvisioningModel | None = None
    runtime_version: Word | None = None
    project: Project | None = None
    reservation: Word | None = None
    queued: bool | None = None
    network: Word | None = None
    subnetwork: Word | None = None
    api: ApiName | None = None
    after: Delay | None = None
    """It is not asked for until the search has lasted this long."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude={"after"}):
            raise ValueError("must change a field of the request, such as accelerator_type or zones")
        return self

    @model_serializer(mode="wrap")
    def _as_given(self, whole: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Has no return type, which would replace this model in the OpenAPI document."""
        return {name: value for name, value in whole(self).items() if value is not None}


class TpuRequest(Input):
    """A request for a TPU."""

    name: Name
    """Unique among the TPUs that have not ended. Cloud names begin with it."""
    accelerator_type: AcceleratorType
    """The TPU's generation and size, as Google spells it."""
    zones: Zones
    """Where it may be, in order of preference: zones, regions or patterns."""
    ttl: Lifetime
    """How long it lives from when it is first ready, or `never`."""

    runtime_version: Word | None = None
    """The software image. By default, the usual one for the type."""
    provisioning_model: ProvisioningModel = "on_demand"
    """How the capacity is bought."""
    api: ApiName | None = None
    """The TPU API or Compute Engine. By default `compute` for TPU7x and later, and else `tpu`."""
    reservation: Word | None = None
    """The reservation to draw on, with the `reserved` model."""
    slices: Annotated[int, Field(ge=1, le=256)] = 1
    """More than 1 is Multislice, and implies `queued`."""
    queued: bool | None = Field(default=None, validate_default=True)
    """Whether to ask through a queued resource. By default tpuyard chooses."""
    race: Annotated[int, Field(ge=1, le=64)] | None = None
    """How many candidates to try at once. By default one, and more once capacity is seen to be short."""
    alternatives: Annotated[list[Alternative], Field(max_length=16)] = []
    """What else would do, in order of preference."""
    on_limit: Annotated[Literal["refuse", "wait"], Tidy] = "refuse"
    """Whether to wait in turn when a limit on chips has no room."""
    max_wait: Duration | None = None
    """How long to keep trying for capacity. By default 1h, or 24h if queued."""
    on_preemption: OnPreemption = "delete"
    """Whether a preempted TPU is replaced, and where."""
    heartbeat_timeout: Duration | None = None
    """Delete when ready for this long with no heartbeat."""
    idle_timeout: Duration | None = None
    """It is idle when every host reports this long with no login and no use of the chips."""
    on_idle: OnIdle = "delete"
    """What is done when it is idle. Only hardware that can stop may have `stop`."""
    stop_at: Cron | None = None
    """When to stop it, in the five fields of crontab."""
    start_at: Cron | None = None
    """When to start it, if it is stopped."""
    timezone: TimeZone = "UTC"
    """That of `stop_at` and `start_at`."""
    protected: bool = False
    """Cleanup rules skip it."""
    command: Script | None = None
    """Run on every host. The TPU is deleted when it has succeeded on all."""
    env: Env = {}
    """Environment variables for the command."""
    secrets: SecretNames = []
    """The names of the owner's secrets that the command gets as environment variables."""
    retries: Retries = 0
    """How many more times the command is started if it fails."""
    keep_on_failure: Delay = "15m"
    """How long the TPU stays after its command failed."""
    callback_url: Url | None = None
    """Gets signed events."""

    project: Project | None = None
    """The Google Cloud project. By default, the installation's."""
    labels: Labels = {}
    """Google Cloud labels."""
    startup_script: Script | None = None
    """Runs as root on every host at each boot."""
    metadata: Metadata = {}
    """Instance metadata."""
    tags: Tags = []
    """Network tags, for firewall rules."""
    description: Description = ""
    """Free text."""
    network: Word | None = None
    """The VPC network."""
    subnetwork: Word | None = None
    """The subnetwork."""
    internal_ips: bool = False
    """Give the hosts no external addresses."""
    service_account: Annotated[Word, Tidy] | None = None
    """The e-mail address of the account that the hosts run as."""
    node: dict[str, Any] = {}
    """The rest of Google's Node message, in its JSON form."""
    tensorflow_version: Word | None = None
    """Makes a TPU Node of the v1 API."""

    @field_validator("zones")
    @classmethod
    def _each_once(cls, zones: list[str]) -> list[str]:
        return list(dict.fromkeys(zones))

    @field_validator("provisioning_model")
    @classmethod
    def _within_flex_start(cls, model: str, info: ValidationInfo) -> str:
        ttl = info.data.get("ttl")
        if model == FLEX_START and ttl and (ttl == NEVER or parse_duration(ttl) > LONGEST_FLEX_START):
            raise ValueError("flex_start needs a ttl of at most 7d")
        return model

    @field_validator("secrets", "retries")
    @classmethod
    def _only_with_a_command(cls, value: object, info: ValidationInfo) -> object:
        if value and not info.data.get("command", True):
            raise ValueError("needs a command")
        return value

    @field_validator("reservation")
    @classmethod
    def _only_when_reserved(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name and info.data.get("provisioning_model") != "reserved":
            raise ValueError("needs provisioning_model 'reserved'")
        return name

    @field_validator("queued")
    @classmethod
    def _implied(cls, queued: bool | None, info: ValidationInfo) -> bool | None:
        # Only a queued resource can hold several slices, name a reservation or ask for flex-start.
        flex_start = info.data.get("provisioning_model") == FLEX_START
        return (
            True
            if flex_start or info.data.get("slices", 1) > 1 or bool(info.data.get("reservation"))
            else queued
        )

    @field_validator("metadata")
    @classmethod
    def _one_script(cls, metadata: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        if STARTUP_SCRIPT_KEY in metadata and info.data.get("startup_script"):
            raise ValueError(f"holds {STARTUP_SCRIPT_KEY}, but startup_script is given too")
        return metadata

    @field_validator("tensorflow_version")
    @classmethod
    def _within_v1(cls, version: str | None, info: ValidationInfo) -> str | None:
        lacking = [name for name in _NOT_IN_V1 if info.data.get(name)]
        if info.data.get("provisioning_model") == "spot":
            lacking.append("spot")
        if version and lacking:
            raise ValueError(f"a v1 TPU Node cannot have {', '.join(lacking)}")
        return version


SECRET_FIELDS = ("metadata", "startup_script", "command", "env", "callback_url")
"""Those that only the owner and admins may see."""

_TYPES = {name: field.annotation for name, field in TpuRequest.model_fields.items()}
LIST_FIELDS = [name for name, type in _TYPES.items() if get_origin(type) is list]
MAP_FIELDS = [name for name, type in _TYPES.items() if get_origin(type) is dict and Any not in get_args(type)]
"""Those that map keys to text. Defaults and hooks can set single keys of these."""
SCRIPT_FIELDS = [name for name, type in _TYPES.items() if Script in get_args(type)]

_NOT_IN_V1 = (
    "runtime_version",
    "queued",
    "idle_timeout",
    "command",
    "startup_script",
    "metadata",
    "tags",
    "subnetwork",
    "service_account",
)


class TpuChange(Input):
    """Each field that is given replaces the TPU's. Null removes one that a request may be without."""

    labels: Labels | None = None
    metadata: Metadata | None = None
    tags: Tags | None = None
    description: Description | None = None
    protected: bool | None = None
    on_preemption: OnPreemption | None = None
    idle_timeout: Duration | None = None
    on_idle: OnIdle | None = None
    stop_at: Cron | None = None
    start_at: Cron | None = None
    timezone: TimeZone | None = None
    callback_url: Url | None = None
    owner: UserName | None = None
    """Only an admin may move a TPU to another user. From then on it counts against their limits."""


REMOVABLE = ("idle_timeout", "stop_at", "start_at", "callback_url")
"""The fields that a change can set to null. For the others, null changes nothing."""


class Extension(Input):
    by: Duration


class Reimage(Input):
    tensorflow_version: Word
