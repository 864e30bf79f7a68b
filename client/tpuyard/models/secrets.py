"""Secrets: values that reach a run's environment, and are never shown again."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from tpuyard.models.fields import Input, Reply, UserName
from tpuyard.models.queries import PageQuery

LONGEST_SECRET = 32 * 1024


class SecretValue(Input):
    value: Annotated[str, Field(min_length=1, max_length=LONGEST_SECRET, repr=False)]


class SecretQuery(Input):
    user: UserName | None = None
    """Whose secrets, for an admin. By default your own."""


class SecretListQuery(SecretQuery, PageQuery):
    pass


class Secret(Reply):
    name: str
    owner: str
    updated_at: datetime
