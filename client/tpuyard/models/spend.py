"""Estimates of what was spent."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from tpuyard.models.fields import Input, LabelKey, Reply, Tidy, UserName

Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 12, 31))]


DIMENSIONS = ("owner", "label", "offer", "type", "day", "month")


def _dimensions(text: str) -> str:
    names = [name.strip() for name in text.split(",")]
    if not set(names) <= set(DIMENSIONS) or len(set(names)) != len(names) or len(names) > 2:
        raise ValueError(f"must be one of {', '.join(DIMENSIONS)}, or two of them with a comma")
    if set(names) == {"day", "month"}:
        raise ValueError("cannot be both day and month")
    return ",".join(names)


class SpendQuery(Input):
    by: Annotated[str, Tidy, AfterValidator(_dimensions)] = "owner"
    """`owner`, `label`, `offer`, `type`, `day` or `month`, or two of them, as in `owner,month`."""
    label: Annotated[LabelKey, Tidy] | None = Field(default=None, validate_default=True)
    """With `by=label`: the key whose values make the rows."""
    owner: UserName | None = None
    """Only this user's TPUs."""
    since: Day | None = None
    """The first day, in UTC. By default, a report covers thirty days, or twelve months if by month."""
    until: Day | None = None
    """The last day, in UTC. By default, today."""

    @field_validator("label")
    @classmethod
    def _with_by_label(cls, label: str | None, info: ValidationInfo) -> str | None:
        if "by" in info.data and ("label" in info.data["by"].split(",")) != bool(label):
            raise ValueError("needs by=label" if label else "is required to split by label: give its key")
        return label

    @property
    def dimensions(self) -> list[str]:
        return self.by.split(",")


class Amount(Reply):
    estimated_cost: float | None
    """US dollars; null if some of it has no known price."""
    known_cost: float
    """US dollars, for the part whose price is known."""
    chip_hours: float
    unpriced_chip_hours: float
    """The part of `chip_hours` whose price is unknown."""
    saved: float = 0
    """US dollars that offers saved against the list price, where both prices are known."""


class SpendRow(Amount):
    key: str | None
    """The first of `group`."""
    group: list[str | None] = []
    """The row's value for each part of `by`. Null for the TPUs that lack the label, or had no offer."""


class Spend(Reply):
    by: str
    label: str | None
    since: date
    until: date
    items: list[SpendRow]
    """Days and months in order; anything else dearest first."""
    total: Amount
    truncated: bool
    """Only the dearest rows are listed. The total and the CSV export cover them all."""

    def headings(self) -> list[str]:
        return [self.label if name == "label" and self.label else name for name in self.by.split(",")]
