"""The world: what the emulated cloud has to give, and how slowly."""

import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from emulator.catalogue import ACCELERATORS
from emulator.errors import Code
from emulator.names import is_zone
from emulator.protos import Version

DEMO = Path(__file__).with_name("demo.toml")

Tier = Literal["on_demand", "spot", "preemptible", "reserved", "flex_start"]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Limit = Annotated[
    Annotated[int, Field(ge=0)] | None, BeforeValidator(lambda n: None if n == "unlimited" else n)
]
Pattern = Annotated[str, AfterValidator(lambda text: text.strip().lower())]


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("the shorter time comes first")
    return span


def _some_type(pattern: str) -> str:
    if pattern not in ACCELERATORS and not any(fnmatchcase(name, pattern) for name in ACCELERATORS):
        raise ValueError("matches no accelerator type (v5e is spelled v5litepod; a family is 'v6e-*')")
    return pattern


def _some_zone(pattern: str) -> str:
    if not (is_zone(pattern) or pattern == "-" or set(pattern) & set("*?[")):
        raise ValueError("must be a zone, such as us-east5-b, or a pattern, such as us-east5-*")
    return pattern


# A number of seconds, or the range that it is drawn from.
Span = Annotated[
    tuple[Seconds, Seconds],
    BeforeValidator(lambda span: span if isinstance(span, list | tuple) else (span, span)),
    AfterValidator(_ordered),
]
ZonePattern = Annotated[Pattern, AfterValidator(_some_zone)]
TypePattern = Annotated[Pattern, AfterValidator(_some_type)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Conditions(Strict):
    """How things are for one project, zone, accelerator type and tier."""

    capacity: Limit = None  # Nodes of one type in one zone.
    quota: Limit = None  # Cores of one family in one project and zone. Spot is counted apart.
    region_quota: Limit = None
    queued_quota: Limit = None  # Queued resources in one project and zone.
    creates_per_minute: Limit = None  # Counted over the whole project.
    preemptions_per_hour: float = Field(0, ge=0, le=1e6)  # For each spot or preemptible node.

    build_seconds: Span = (2, 5)
    delete_seconds: Span = (1, 2)
    stockout_seconds: Span = (1, 2)
    action_seconds: Span = (1, 2)  # Stop, start, update, reimage and reset.
    maintenance_seconds: Span = (2, 5)
    queue_seconds: Span = (0.2, 0.5)  # To accept a queued resource, or drop one that has no nodes.

    access: Literal["open", "unreachable", "forbidden"] = "open"
    offered: bool | None = None  # Outranks `World.strict`.
    node_stockout: Literal["operation", "call"] = "operation"
    queued_stockout: Literal["wait", "fail"] = "wait"
    delete_while_creating: bool = True


class Rule(Conditions):
    """Conditions for whatever its patterns match. Only the conditions that it states count."""

    project: Pattern = "*"
    zone: ZonePattern = "*"
    type: TypePattern = "*"
    tier: Tier | Literal["*"] = "*"

    @property
    def patterns(self) -> tuple[str, str, str, str]:
        return self.project, self.zone, self.type, self.tier

    @property
    def stated(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Conditions.model_fields if key in self.model_fields_set}


class Reservation(Strict):
    name: str
    project: Pattern = "*"
    zone: ZonePattern
    type: TypePattern
    chips: int = Field(ge=0)


class World(Strict):
    seed: int = 0
    page_size: int = Field(100, ge=1)  # The default and the most.
    operation_retention_seconds: Seconds = 86_400
    history: bool = False
    strict: bool = False  # Only the catalogue's zones, their types and its runtime versions.
    v1_creates: bool = True
    common_metadata: tuple[Version, ...] = ("v2alpha1",)  # Where Google mistypes an operation's metadata.
    creating_ids: bool = True  # Whether a CREATING node shows its id, or 0.
    queued_labels: bool = True  # Whether a queued resource's reply has its nodes' labels.
    slice_states: bool = True  # Whether a managed instance group shows the state of its slice.
    pending_hosts: bool = True  # Whether the VMs of a slice that waits are listed as instances.
    request_ids: bool = True  # Whether a repeated request_id gets the first operation.
    queue_expiry_code: Code = "DEADLINE_EXCEEDED"
    rules: tuple[Rule, ...] = ()  # Later ones win.
    reservations: tuple[Reservation, ...] = ()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file. Any mistake is a `ValueError` that names the file and the key."""
        try:
            return cls.model_validate(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            raise ValueError(f"{path}: {explain(error)}") from None
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def explain(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
