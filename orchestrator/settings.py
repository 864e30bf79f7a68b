"""Settings, from `TPUYARD_*` environment variables."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, IPvAnyNetwork, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tpuyard.models.fields import Project, Tidy, span
from tpuyard.models.request import Url

Span = Annotated[
    timedelta,
    Field(gt=timedelta(0)),
    BeforeValidator(lambda value: span(value.strip()) if isinstance(value, str) else value),
]
Commas = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TPUYARD_", env_ignore_empty=True, validate_by_name=True)

    project: Project
    data_dir: Path = user_data_path("tpuyard")
    database_url: str | None = None
    redis_url: str | None = None
    emulator_host: str | None = Field(None, validation_alias="TPU_EMULATOR_HOST")
    admin_token: SecretStr | None = None

    poll_interval: Span = timedelta(seconds=2)
    sweep_interval: Span = timedelta(minutes=5)
    call_timeout: Span = timedelta(seconds=30)
    creates_per_minute: int = Field(60, gt=0)
    retention: Span = timedelta(days=400)

    service_accounts: Annotated[list[Annotated[str, Tidy]], NoDecode, Commas] = []

    notify_url: Url | None = None
    callback_secret: SecretStr | None = None
    callback_allow: Annotated[list[IPvAnyNetwork], NoDecode, Commas] = []

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'tpuyard.db'}"

    @property
    def tick_interval(self) -> timedelta:
        """How late anything that falls due can start."""
        return min(self.poll_interval / 2, timedelta(seconds=0.5))

    @property
    def rest_interval(self) -> timedelta:
        """How often a zone with no work under way is read."""
        return 5 * self.poll_interval

    @property
    def report_interval(self) -> timedelta:
        """How often guest attributes are read."""
        return 15 * self.poll_interval

    @property
    def longest_retry(self) -> timedelta:
        return 150 * self.poll_interval

    @property
    def lease(self) -> timedelta:
        return 2 * self.call_timeout

    @property
    def late_landing(self) -> timedelta:
        """How long after an unanswered create we keep looking for its result."""
        return 10 * self.call_timeout

    @property
    def downtime(self) -> timedelta:
        """A silence of one of our own parts that is longer than this counts as an outage."""
        return max(self.rest_interval, timedelta(seconds=2))
