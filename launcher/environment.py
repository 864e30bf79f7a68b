"""What a process needs before it can start. Each fault is a `CannotStart` that says how to mend it."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_data_path
from pydantic import ValidationError

from orchestrator.model.errors import CannotStart
from orchestrator.settings import Settings
from tpuyard.models.fields import field_errors


def load_settings(
    data_dir: Path | None = None, emulated: bool = False, default_project: str | None = None
) -> Settings:
    given: dict[str, Any] = {"data_dir": data_dir} if data_dir else {}
    if not os.environ.get("TPUYARD_PROJECT"):
        if not (emulated or default_project):
            raise CannotStart(
                "TPUYARD_PROJECT is not set: set it to your Google Cloud project's id, "
                "or try `tpuyard up --emulator`."
            )
        given["project"] = "demo" if emulated else default_project
    try:
        settings = Settings(**given)
    except ValidationError as error:
        faults = (f"{_variable(field)}: {fault}" for field, fault in field_errors(error).items())
        raise CannotStart(f"{'; '.join(faults)}.") from None
    if settings.emulator_rest_host and not settings.emulator_host:
        raise CannotStart("TPU_EMULATOR_REST_HOST is set without TPU_EMULATOR_HOST: set both, or neither.")
    if (emulated or settings.emulator_host) and "data_dir" not in settings.model_fields_set:
        settings.data_dir = user_data_path("tpuyard-emulator")  # play stays out of the real folder
    settings.data_dir = settings.data_dir.expanduser().absolute()
    return settings


def _variable(field: str) -> str:
    name = field.partition(".")[0].upper()
    return name if name.startswith("TPU_EMULATOR_") else f"TPUYARD_{name}"


def make_data_dir(folder: Path) -> None:
    os.umask(0o077)  # the files hold keys and people's scripts
    with _using(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):  # a folder with other things in it is not ours to close
            folder.chmod(0o700)


def lock_data_dir(folder: Path) -> FileLock:
    """The system lets go of this lock when the process ends, however it ends."""
    make_data_dir(folder)
    lock = FileLock(folder / "lock")
    with _using(folder):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise CannotStart(
                f"The data folder {folder} is in use by another tpuyard: stop that one, "
                "or choose another with --data-dir."
            ) from None
    return lock


@contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotStart(
            f"The data folder {folder} cannot be used ({error.strerror}): choose another with "
            "--data-dir or TPUYARD_DATA_DIR."
        ) from None


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CannotStart(f"Port {port} is already in use: choose another with {option}.") from None
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise CannotStart(f"Cannot listen on {host}:{port} ({reason}): check --host and {option}.") from None
