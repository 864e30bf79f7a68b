"""The service's processes. Each checks what is quick to check before it imports what is slow to import."""

from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from launcher.environment import listen, load_settings, lock_data_dir
from launcher.logs import set_up_logs
from launcher.supervisor import Part, starting, supervise
from orchestrator.model.errors import CannotStart
from orchestrator.settings import Settings

NO_HOSTS = "  Hosts     none, so no command runs, whatever its run says: add --local-hosts"


@starting()
def up(
    emulated: bool, world: Path | None, host: str, port: int, data_dir: Path | None, local_hosts: int
) -> None:
    """`local_hosts` is how many hosts of emulated TPUs may be processes on this machine."""
    settings = load_settings(data_dir, emulated)
    built_in = emulated and not settings.emulator_host
    if world and not built_in:
        raise CannotStart(
            "--world is for the built-in emulator: add --emulator, and unset TPU_EMULATOR_HOST."
        )
    if local_hosts:
        _check_local_hosts(settings, built_in, host)
    set_up_logs(settings.log_level)
    with lock_data_dir(settings.data_dir), listen(host, port) as listener, ExitStack() as started:
        from launcher import emulation, first_token, http, parts
        from launcher.local_hosts import LocalHosts

        url = http.local_url(listener)
        if local_hosts:
            settings.use_local_hosts(url)
        emulator = emulation.start_emulator(world, settings.data_dir / "emulator.db") if built_in else None
        if emulator:
            emulation.point_at(started.enter_context(emulator), settings)
        app, context = parts.connect(settings, migrating=True)
        token = first_token.admit_admin(context, url)
        hosts = LocalHosts(emulator.cloud, context, url, local_hosts) if emulator and local_hosts else None
        running = [
            http.web_part(context, listener),
            *([hosts.part()] if hosts else []),
            parts.liveness_check(context, url),
            parts.watchdog(context),
            parts.scheduler(app, settings),
            parts.worker(app, context),
            parts.counters(context),
            *([emulation.emulator_part(emulator)] if emulator else []),
        ]
        cloud = "an emulator" if settings.emulator_host else "Google Cloud"
        greeting = [
            f"tpuyard is running on {cloud}, in project {settings.project}. Ctrl-C stops it.",
            f"  Address   {settings.public_url or url}",
            f"  Sign in   {first_token.how_to_sign_in(settings, url, token)}",
            f"  Data      {settings.data_dir}",
            *([emulation.describe(emulator)] if emulator else []),
            *([hosts.describe() if hosts else NO_HOSTS] if emulator else []),
            *parts.warnings(context),
        ]
        supervise(running, _grace(settings), "\n".join(greeting))


def _check_local_hosts(settings: Settings, built_in: bool, host: str) -> None:
    """Whoever can submit a run runs programs as this user, so only this machine may reach the service."""
    obstacles = {
        "add --emulator, and unset TPU_EMULATOR_HOST": not built_in,
        "set --host to a loopback address": host not in ("127.0.0.1", "::1", "localhost"),
        "unset TPUYARD_PUBLIC_URL": settings.public_url,
        "unset TPUYARD_HOST_URL": settings.host_url,
        "unset TPUYARD_TRUSTED_PROXY": settings.trusted_proxy,
        "unset TPUYARD_OIDC_CLIENT_ID and the other settings of OpenID Connect": settings.oidc_client_id,
    }
    if remedies := [remedy for remedy, applies in obstacles.items() if applies]:
        raise CannotStart(
            "--local-hosts runs commands on this machine, so it needs the built-in emulator and a service "
            f"that others cannot reach: {'; '.join(remedies)}."
        )


@starting()
def web(host: str, port: int) -> None:
    settings = _settings_of_a_part()
    with listen(host, port) as listener:
        from launcher import first_token, http, parts
        from orchestrator.accounts import tokens

        _, context = parts.connect(settings)
        url = http.local_url(listener)
        greeting = f"tpuyard is serving at {settings.public_url or url}"
        if settings.admin_token:
            if not tokens.ensure_admin(context, settings.admin_token.get_secret_value()):
                greeting += f"\n{first_token.REVOKED}"
        elif first_token.admit_admin(context, url):
            greeting += f"\nThe admin's token is in {settings.data_dir / first_token.SERVER_FILE}"
        running = [
            http.web_part(context, listener),
            parts.liveness_check(context, url),
            parts.watchdog(context),
            parts.counters(context),
        ]
        supervise(running, _grace(settings), "\n".join([greeting, *parts.warnings(context)]))


@starting()
def worker() -> None:
    settings = _settings_of_a_part()
    from launcher import parts

    app, context = parts.connect(settings)
    supervise([parts.worker(app, context), parts.counters(context)], _grace(settings))


@starting()
def scheduler() -> None:
    settings = _settings_of_a_part()
    from workers.broker import create_celery
    from workers.scheduler import Scheduler

    ticker = Scheduler(create_celery(settings), settings)
    supervise([Part("scheduler", ticker.start, ticker.stop)], _grace(settings))


def _settings_of_a_part() -> Settings:
    settings = load_settings()
    if not settings.redis_url:
        raise CannotStart(
            "TPUYARD_REDIS_URL is not set, and separate parts need Redis: set it, or run `tpuyard up`."
        )
    set_up_logs(settings.log_level)
    return settings


def _grace(settings: Settings) -> timedelta:
    """Long enough for a call that is under way to get its answer, and for that to be stored."""
    return settings.call_timeout + timedelta(seconds=5)
