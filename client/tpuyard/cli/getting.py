"""Getting a TPU: create, run and wait."""

from __future__ import annotations

import secrets
import shlex
from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.batch import Batch, status
from tpuyard.cli.common import complete_name, connect, name_argument, timeout_option, wait_options
from tpuyard.cli.request import request_from, request_options
from tpuyard.errors import TpuUnavailable, YardError

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu

LONGEST_NAME = 40
DELETE_PATIENCE = 30.0


@click.command()
@click.argument("name", required=False)
@request_options
@click.option("--command", metavar="SCRIPT", help="Run on every host. Success deletes the TPU.")
@click.option("--count", type=click.IntRange(1, 1000), metavar="N", help="Make NAME-1 to NAME-N.")
@click.option("--idempotency-key", metavar="KEY", help="A repeat with this key gets the same TPU.")
@wait_options
def create(
    count: int | None, idempotency_key: str | None, no_wait: bool, timeout: float | None, **flags: Any
) -> None:
    """Get a TPU, and wait until it is ready.

    \b
    tpuyard create bert --accelerator-type v6e-8 --zone us-east5-b --ttl 4h
    tpuyard create -f request.yaml
    """
    request = request_from(flags)
    if not (name := str(request.get("name") or "").strip()):
        raise click.UsageError("Give the TPU a NAME.")
    suffixes = [f"-{number + 1}" for number in range(count)] if count else [""]
    if count and len(name + suffixes[-1]) > LONGEST_NAME:
        raise click.UsageError(f"{name}{suffixes[-1]} would be longer than {LONGEST_NAME} characters.")
    yard, batch = connect(), Batch(single=not count)

    def submit(suffix: str) -> Tpu:
        return yard.submit(
            request | {"name": name + suffix}, idempotency_key and idempotency_key + suffix
        ).tpu

    batch.send(suffixes, submit, stop=True)
    if not (no_wait or batch.errors):
        batch.wait(yard.wait_until_ready, timeout)
    batch.report()


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, metavar="-- COMMAND...")
@click.option("--name", metavar="NAME", help="By default, a new one.")
@request_options
@timeout_option
@output.json_option
def run(words: tuple[str, ...], timeout: float | None, **flags: Any) -> None:
    """Run a command on a new TPU, then delete the TPU.

    Prints the end of the command's output, and exits with its status. One quoted COMMAND is a shell script.
    Ctrl-C, SIGTERM and --timeout delete the TPU.

    \b
    tpuyard run --accelerator-type v6e-8 --zone us-east5-b --ttl 4h -- python3 train.py
    """
    from tpuyard.holding import hold

    request = {"name": f"run-{secrets.token_hex(4)}"} | request_from(flags)
    if words:
        request["command"] = words[0] if len(words) == 1 else shlex.join(words)
    if not request.get("command"):
        raise click.UsageError("Give the COMMAND to run, after --.")
    yard, over = connect(), None
    with hold(yard, request, keep=lambda: over is not None) as tpu, output.progress() as show:
        yard.api.patience = DELETE_PATIENCE
        output.note(f"Asked for {tpu.name} ({tpu.id}).")
        try:
            over = yard.wait(
                tpu, _failed_for_good, timeout=timeout, on_progress=lambda tpu: show(_doing(tpu))
            )
        except BaseException:
            output.note(f"Deleting {tpu.name}.")
            raise
    _print_output(over)
    if over.reason == "finished":
        return
    if over.reason != "command_failed":
        raise TpuUnavailable(over)
    exit_status = next((host.exit_status for host in over.results if host.exit_status), 1)
    output.note(f"The command failed with status {exit_status}.")
    if not over.ended_at:
        output.note(
            f"{over.name} stays for {over.request.keep_on_failure}: "
            f"`tpuyard ssh {over.name}` to debug, `tpuyard rm {over.name}` to end it now."
        )
    click.get_current_context().exit(exit_status if exit_status < 256 else 1)


@click.command()
@name_argument
@click.option("--follow", "-f", is_flag=True, help="Wait until the command has ended.")
@output.json_option
def logs(name: str, follow: bool) -> None:
    """Print the end of the output of a TPU's command."""
    yard = connect()
    tpu = yard.get(name)
    if not tpu.request.command:
        raise YardError(f"{tpu.name} has no command. For its history, run `tpuyard events {tpu.name}`.")
    if follow:
        with output.progress() as show:
            tpu = yard.wait(tpu, _failed_for_good, on_progress=lambda tpu: show(_doing(tpu)))
    if not tpu.results:
        output.note(f"The command has not ended on any host. {status(tpu)}")
    _print_output(tpu)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", shell_complete=complete_name)
@click.option("--ended", is_flag=True, help="Wait until they have ended instead.")
@timeout_option
@output.json_option
def wait(names: tuple[str, ...], ended: bool, timeout: float | None) -> None:
    """Wait until TPUs are ready."""
    yard, batch = connect(), Batch(single=len(names) == 1)
    batch.send(names, yard.get)
    batch.wait(yard.wait_until_ended if ended else yard.wait_until_ready, timeout)
    batch.report()


def _failed_for_good(tpu: Tpu) -> bool:
    """Where a preemption would bring a replacement, a failure is final only once the TPU has ended."""
    from tpuyard.models.fields import parse_duration

    kept = (
        tpu.state == "ready"
        and tpu.reason == "command_failed"
        and parse_duration(tpu.request.keep_on_failure)
    )
    return bool(kept) and tpu.request.on_preemption == "delete"


def _doing(tpu: Tpu) -> str:
    running = tpu.state == "ready" and not tpu.reason
    return f"{tpu.name}: Running the command in {tpu.zone}." if running else status(tpu)


def _print_output(tpu: Tpu) -> None:
    if output.wants_json():
        return output.say(tpu, "")
    for host in tpu.results:
        if len(tpu.results) > 1:
            output.note(f"==> {host.node}, worker {host.worker}: status {host.exit_status}")
        if host.output:
            # Colours and progress bars would otherwise show as escapes.
            output.say(tpu, "\n".join(click.unstyle(host.output).splitlines()))
        elif host.output is None:
            output.note("There is no output to show. It is kept for the owner and admins.")
    return None


COMMANDS = [create, run, wait, logs]
