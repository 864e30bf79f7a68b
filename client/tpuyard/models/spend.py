"""Estimates of what was spent."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from tpuyard.models.fields import Input, LabelKey, Reply, Tidy, UserName

Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 12, 31))]


class SpendQuery(Input):
    by: Annotated[Literal["owner", "label", "day"], Tidy] = "owner"
    label: Annotated[LabelKey, Tidy] | None = Field(default=None, validate_default=True)
    """With `by=label`: the key whose values make the rows."""
    owner: UserName | None = None
    """Only this user's TPUs."""
    since: Day | None = None
    """The first day, in UTC. By default, the report covers thirty days."""
    until: Day | None = None
    """The last day, in UTC. By default, today."""

    @field_validator("label")
    @classmethod
    def _with_by_label(cls, label: str | None, info: ValidationInfo) -> str | None:
        if (info.data.get("by") == "label") != bool(label):
            raise ValueError("by=label and label=KEY go together")
        return label


class Amount(Reply):
    estimated_cost: float | None
    """US dollars; null if some of it has no known price."""
    known_cost: float
    """US dollars, for the part whose price is known."""
    chip_hours: float
    unpriced_chip_hours: float
    """The part of `chip_hours` whose price is unknown."""


class SpendRow(Amount):
    key: str | None
    """The owner, the day or the label's value. Null for the TPUs that lack the label."""


class Spend(Reply):
    by: str
    label: str | None
    since: date
    until: date
    items: list[SpendRow]
    """Days in order; anything else dearest first."""
    total: Amount
    truncated: bool
    """Only the dearest rows are listed. The total and the CSV export cover them all."""
