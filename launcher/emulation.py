"""Starting the emulator, alone or inside `tpuyard up`."""

import sqlite3
import threading
from datetime import timedelta
from pathlib import Path

from emulator.cloud import Cloud
from emulator.server import Server, serve
from emulator.world import World
from launcher.environment import listen
from launcher.logs import set_up_logs
from launcher.supervisor import Part, starting, supervise
from orchestrator.model.errors import CannotStart
from orchestrator.settings import Settings


def start_emulator(
    world: Path | None, state_file: Path | None, host: str = "127.0.0.1", port: int = 0, rest_port: int = 0
) -> Server:
    with listen(host, port), listen(host, rest_port, "--rest-port"):
        pass  # only to say which of the two cannot be had
    try:
        cloud = Cloud(World.load(world) if world else World(), state_file=state_file)
    except ValueError as error:
        raise CannotStart(str(error)) from None
    except (OSError, sqlite3.Error) as error:
        raise CannotStart(f"The emulator cannot keep its state in {state_file} ({error}).") from None
    return serve(cloud, host, port, rest_port)


def point_at(server: Server, settings: Settings) -> None:
    settings.emulator_host, settings.emulator_rest_host = server.address, server.rest_address


def emulator_part(server: Server) -> Part:
    stopped = threading.Event()

    def run() -> None:
        with server:
            stopped.wait()

    return Part("emulator", run, stopped.set)


def describe(server: Server) -> str:
    return (
        f"  Emulator  TPU_EMULATOR_HOST={server.address}\n"
        f"            TPU_EMULATOR_REST_HOST={server.rest_address}\n"
        f"  Its REST  {server.rest_url} (controls under /control)"
    )


@starting()
def run_alone(world: Path | None, state_file: Path | None, host: str, port: int, rest_port: int) -> None:
    set_up_logs()
    server = start_emulator(world, state_file, host, port, rest_port)
    supervise([emulator_part(server)], timedelta(seconds=5), f"The emulator is running.\n{describe(server)}")
