"""`tpuyard doctor`: every check runs whatever the others found, and none changes anything."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import redis
from sqlalchemy import Connection, func, select

from launcher import doctor_compute, doctor_google, doctor_project
from launcher.environment import load_settings
from launcher.findings import Finding, failed, fine, note
from launcher.storage import exists, opened
from orchestrator.backends.rest import Rest
from orchestrator.db import installation
from orchestrator.db.tables import installation as tables
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.installation import Part
from orchestrator.model.clock import real_time
from orchestrator.model.errors import CannotStart
from orchestrator.ops import alarms, liveness
from orchestrator.settings import Settings
from tpuyard.models.fields import format_duration

NO_PROJECT = "unset"


def examine(emulated: bool, data_dir: Path | None, compute: bool = False) -> Iterator[Finding]:
    try:
        settings = load_settings(data_dir, emulated, default_project=NO_PROJECT)
    except CannotStart as fault:
        yield failed("settings", str(fault))
        return
    if settings.project == NO_PROJECT:
        yield failed("settings", "TPUYARD_PROJECT is not set.", "Set it to your Google Cloud project's id.")
    else:
        yield fine("settings", f"The project is {settings.project}.")
    known = {f"TPUYARD_{name.upper()}" for name in (*Settings.model_fields, "url", "token")}
    for name in sorted(name for name in os.environ if name.startswith("TPUYARD_") and name not in known):
        yield note("settings", f"{name} is not a setting of the service. Is it misspelled?")
    if emulated and not settings.emulator_host:
        yield note("API", "The built-in emulator needs no credentials or permissions.")
        yield note("hosts", "Its hosts run commands only under `tpuyard demo` or `up --local-hosts`.")
    else:
        rest = None
        found = list(doctor_google.examine(settings, has_project=settings.project != NO_PROJECT))
        yield from found
        if not any((each.verdict, each.subject) == ("FAIL", "credentials") for each in found):
            rest = Rest(settings)
        yield from doctor_compute.examine(settings, asked=compute and settings.project != NO_PROJECT)
        yield from doctor_project.examine(settings, rest)
    yield from doctor_project.secrets(settings)
    yield broker(settings)
    yield from database(settings, emulated or bool(settings.emulator_host))


def broker(settings: Settings) -> Finding:
    if not settings.redis_url:
        return fine(
            "broker", "The queue is inside `tpuyard up`. Separate parts would need TPUYARD_REDIS_URL."
        )
    try:
        with redis.Redis.from_url(settings.redis_url, socket_timeout=2, socket_connect_timeout=2) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return failed("broker", f"Redis does not answer: {error}", "Start it, or mend TPUYARD_REDIS_URL.")
    return fine("broker", "Redis answers.")


def database(settings: Settings, emulated: bool) -> Iterator[Finding]:
    if not exists(settings):
        yield note("database", f"There is none yet. `tpuyard up` makes one in {settings.data_dir}.")
        return
    try:
        with opened(settings) as found, found.read() as connection:
            installation.require_current(connection)
            if stored := connection.execute(select(tables.installation)).first():
                installation.require_cloud(stored.emulated, emulated)
            yield fine("database", f"{'SQLite' if found.is_sqlite else 'PostgreSQL'} is up to date.")
            yield from workers(connection, settings, real_time())
    except CannotStart as fault:
        yield failed("database", str(fault))


def workers(connection: Connection, settings: Settings, now: datetime) -> Iterator[Finding]:
    ticked_at = liveness.last_beats(connection).get(Part.TICK)
    if not ticked_at or now - ticked_at > settings.timings.downtime:
        silence = f"for {format_duration(now - ticked_at)}" if ticked_at else "yet"
        start = "`tpuyard scheduler` and `tpuyard worker`" if settings.redis_url else "`tpuyard up`"
        waiting = connection.scalar(select(func.count()).where(tpus.c.ended_at.is_(None)))
        report = failed if waiting else note
        yield report(
            "workers", f"No tick has run {silence}. TPUs that need it: {waiting}.", f"Start {start}."
        )
        return
    yield fine("workers", "A scheduler and a worker are running.")
    yield from (failed("alarm", alarm.message) for alarm in alarms.current(connection, now, settings))
