"""Settings, from `TPUYARD_*` environment variables."""

import re
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from orchestrator.model.timings import Timings
from tpuyard.models.fields import Project, Tidy, matching, parse_duration
from tpuyard.models.request import Url

GOOGLE_ACCOUNTS = "accounts.google.com"

Span = Annotated[
    timedelta,
    Field(gt=timedelta(0)),
    BeforeValidator(lambda value: parse_duration(value.strip()) if isinstance(value, str) else value),
]
Commas = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)


def _url(pattern: str, example: str) -> AfterValidator:
    def check(url: str) -> str:
        with suppress(ArgumentError, ValueError):
            if re.fullmatch(pattern, url.strip()) and make_url(url.strip()):
                return url.strip()
        raise ValueError(f"must look like {example}")  # not repeated, since it may hold a password

    return AfterValidator(check)


DatabaseUrl = Annotated[
    str, _url(r"postgres(ql)?(\+\w+)?://.+|sqlite:///[^:].*", "postgresql://user:password@host/database")
]
RedisUrl = Annotated[str, _url(r"rediss?://[^/]+(/\d*)?(\?.*)?", "redis://:password@host:6379/0")]
HostPort = Annotated[str, Tidy, matching(r"[^/@\s]+:\d{1,5}", "an address looks like 127.0.0.1:8471")]
QueueName = Annotated[
    str,
    StringConstraints(strip_whitespace=True),
    matching(
        r"projects/[\w.:-]+/locations/[\w-]+/queues/[A-Za-z0-9-]+",
        "a queue looks like projects/my-lab-123/locations/us-east5/queues/tpuyard",
    ),
]
Account = Annotated[str, Tidy, matching(r"[^@\s]+@[^@\s]+", "must be a service account's e-mail address")]
Proxy = Annotated[str, Tidy, AfterValidator(lambda text: text if text == "*" else str(ip_address(text)))]


def _signing_key(text: str) -> str:
    if not re.fullmatch(r"whsec_([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2,3}={0,2})?", text.strip()):
        raise ValueError("must be whsec_ followed by base64, such as that of `openssl rand -base64 32`")
    return text.strip()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TPUYARD_", env_ignore_empty=True, validate_by_name=True)

    project: Project
    data_dir: Path = user_data_path("tpuyard")
    database_url: DatabaseUrl | None = None
    redis_url: RedisUrl | None = None
    emulator_host: str | None = Field(None, validation_alias="TPU_EMULATOR_HOST")
    emulator_rest_host: HostPort | None = Field(None, validation_alias="TPU_EMULATOR_REST_HOST")
    admin_token: SecretStr | None = None
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Tidy] = "info"

    public_url: Url | None = None
    trusted_proxy: Proxy | None = None
    proxy_hops: int = Field(1, gt=0)
    host_url: Url | None = None
    _local_hosts_url: str | None = None  # private, so that only `up` can set it, after its checks

    poll_interval: Span = timedelta(seconds=2)
    sweep_interval: Span = timedelta(minutes=5)
    call_timeout: Span = timedelta(seconds=30)
    creates_per_minute: int = Field(60, gt=0)
    use_queues: bool = True
    retention: Span = timedelta(days=400)

    backstop_queue: QueueName | None = None
    backstop_account: Account | None = Field(None, validate_default=True)
    backstop_grace: Span = timedelta(hours=12)

    service_accounts: Annotated[list[Annotated[str, Tidy]], NoDecode, Commas] = []

    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_issuer: Url = f"https://{GOOGLE_ACCOUNTS}"
    oidc_domains: Annotated[list[Annotated[str, Tidy]], NoDecode, Commas] = []
    oidc_trust_email: bool = False
    oidc_role: Annotated[Literal["member", "viewer", "none"], Tidy] = "member"

    google_keys_url: Url = "https://www.googleapis.com/oauth2/v1/certs"  # they verify `google` hooks

    notify_url: Url | None = None
    callback_secret: Annotated[SecretStr, BeforeValidator(_signing_key)] | None = None
    callback_allow: Annotated[list[IPvAnyNetwork], NoDecode, Commas] = []

    @field_validator("backstop_account")
    @classmethod
    def _whole_backstop(cls, account: str | None, info: ValidationInfo) -> str | None:
        if "backstop_queue" in info.data and bool(account) != bool(info.data["backstop_queue"]):
            raise ValueError("the backstop needs TPUYARD_BACKSTOP_QUEUE and _ACCOUNT together")
        return account

    @field_validator("oidc_domains")
    @classmethod
    def _whole_sign_in(cls, domains: list[str], info: ValidationInfo) -> list[str]:
        given = [domains, info.data.get("oidc_client_id"), info.data.get("oidc_client_secret")]
        if any(given) and not all(given):
            raise ValueError(
                "OpenID Connect needs TPUYARD_OIDC_CLIENT_ID, _CLIENT_SECRET and _DOMAINS together"
            )
        return [domain.removeprefix("@") for domain in domains]

    @property
    def oidc_provider(self) -> str | None:
        """Whom people sign in with, if OpenID Connect is set up."""
        host = urlsplit(self.oidc_issuer).hostname
        return self.oidc_client_id and ("Google" if host == GOOGLE_ACCOUNTS else host)

    @property
    def host_address(self) -> str | None:
        """The address at which hosts reach the service, if there is one."""
        return self._local_hosts_url or self.host_url or self.public_url

    @property
    def local_hosts(self) -> bool:
        """Whether the hosts are processes on this machine, which run no startup script."""
        return self._local_hosts_url is not None

    def use_local_hosts(self, url: str) -> None:
        self._local_hosts_url = url

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'tpuyard.db'}"

    @cached_property
    def timings(self) -> Timings:
        return Timings.of(self.poll_interval, self.call_timeout)
