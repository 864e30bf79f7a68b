"""Getting a TPU: create and wait."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.batch import Batch
from tpuyard.cli.common import complete_name, connect, timeout_option, wait_options
from tpuyard.cli.planning import dry_run_option, show_plan
from tpuyard.cli.request import request_from, request_options

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu

LONGEST_NAME = 40


@click.command()
@click.argument("name", required=False)
@request_options
@click.option("--command", metavar="SCRIPT", help="Run on every host. Success deletes the TPU.")
@click.option("--count", type=click.IntRange(1, 1000), metavar="N", help="Make NAME-1 to NAME-N.")
@click.option("--idempotency-key", metavar="KEY", help="A repeat with this key gets the same TPU.")
@dry_run_option
@wait_options
def create(
    count: int | None,
    idempotency_key: str | None,
    dry_run: bool,
    no_wait: bool,
    timeout: float | None,
    **flags: Any,
) -> None:
    """Get a TPU, and wait until it is ready.

    \b
    tpuyard create bert --accelerator-type v6e-8 --zone us-east5-b --ttl 4h
    tpuyard create bert --accelerator-type v6e-8,v5e-8 --zone 'europe-*' --spot --ttl 4h
    tpuyard create -f request.yaml
    """
    request = request_from(flags)
    if dry_run:
        show_plan(request)
        return
    if not (name := str(request.get("name") or "").strip()):
        raise click.UsageError("Give the TPU a NAME.")
    suffixes = [f"-{number + 1}" for number in range(count)] if count else [""]
    if count and len(name + suffixes[-1]) > LONGEST_NAME:
        raise click.UsageError(f"{name}{suffixes[-1]} would be longer than {LONGEST_NAME} characters.")
    yard, batch = connect(), Batch(single=not count)
    warnings: list[str] = []  # the last one's, which say all that the earlier ones do

    def submit(suffix: str) -> Tpu:
        accepted = yard.submit(
            request | {"name": name + suffix}, idempotency_key and idempotency_key + suffix
        )
        warnings[:] = accepted.warnings
        return accepted.tpu

    batch.send(suffixes, submit, stop=True)
    for warning in warnings:
        output.note(warning)
    if not (no_wait or batch.errors):
        batch.wait(yard.wait_until_ready, timeout)
    batch.report()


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


COMMANDS = [create, wait]
