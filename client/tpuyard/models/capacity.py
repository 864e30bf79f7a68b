"""What the service has seen of each zone's capacity."""

from datetime import datetime

from tpuyard.models.fields import AcceleratorType, Project, ProvisioningModel, Reply, Zone
from tpuyard.models.queries import PageQuery


class CapacityQuery(PageQuery):
    project: Project | None = None
    zone: Zone | None = None
    accelerator_type: AcceleratorType | None = None
    provisioning_model: ProvisioningModel | None = None


class Capacity(Reply):
    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str
    api: str = "tpu"
    status: str
    """The last answer: `available`, `stockout`, `quota`, `unreachable` or `refused`."""
    message: str | None
    """Google's words."""
    seen_at: datetime
    avoided: bool
    """The zone goes last, because it refused us a short while ago."""
    next_probe_at: datetime | None
    """While it is avoided: when one request may try it again."""
    waiting: int
    """The TPUs that wait for their turn to try it."""
