"""Runs: run, runs, logs and cancel."""

from __future__ import annotations

import secrets
import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tpuyard.cli import output
from tpuyard.cli.common import call, confirm, connect, text_option, timeout_option, yes_option
from tpuyard.cli.planning import dry_run_option, show_plan
from tpuyard.cli.request import request_from, request_options
from tpuyard.errors import Invalid, NotFound, TpuUnavailable, WaitTimeout, YardError

if TYPE_CHECKING:
    from tpuyard import Yard
    from tpuyard.cli.streaming import Stream
    from tpuyard.models.runs import Run
    from tpuyard.models.tpus import Tpu

CANCEL_PATIENCE = 30.0
RUN_FIELDS = ("workdir", "on", "keep", "count", "parallel")
RUN_COLUMNS = "name state exit_status tries owner created_at message"


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, metavar="-- COMMAND...")
@text_option("--name", metavar="NAME", help="By default, a new one.")
@text_option("--workdir", metavar="FOLDER", help="Upload this folder, and start in its copy.")
@text_option("--on", metavar="TPU", help="Run on a TPU that you hold, which stays.")
@text_option("--keep", metavar="DURATION", help="Hold the TPU this long for your next run.")
@click.option("--count", type=click.IntRange(1, 1000), metavar="N", help="A sweep: run NAME-1 to NAME-N.")
@click.option("--parallel", type=click.IntRange(1), metavar="N", help="At most N of the sweep at once.")
@click.option("--detach", "-d", "--no-wait", "--async", is_flag=True, help="Return once it is accepted.")
@text_option("--idempotency-key", metavar="KEY", help="A repeat with this key follows the same run.")
@request_options
@dry_run_option
@timeout_option
@output.json_option
def run(
    words: tuple[str, ...],
    detach: bool,
    dry_run: bool,
    idempotency_key: str | None,
    timeout: float | None,
    **flags: Any,
) -> None:
    """Run a command on all hosts of a TPU, then delete the TPU.

    Streams the log, and exits with the command's status. One quoted COMMAND is a shell script.
    Ctrl-C, SIGTERM and --timeout cancel the run.

    \b
    tpuyard run --accelerator-type v6e-8 --zone us-east5-b --ttl 4h --workdir . -- python3 train.py
    """
    from tpuyard.cli.streaming import Stream
    from tpuyard.client import run_name
    from tpuyard.holding import attend

    key = idempotency_key or secrets.token_hex(16)
    request = {"name": run_name(key)} | request_from(flags)
    if words:
        request["command"] = words[0] if len(words) == 1 else shlex.join(words)
    if not request.get("command"):
        raise click.UsageError("Give the COMMAND to run, after --.")
    if dry_run:
        if request.get("on"):
            raise click.UsageError("With --on no TPU is asked for, so --dry-run has no plan to print.")
        of_tpu = {name: value for name, value in request.items() if name not in RUN_FIELDS}
        return show_plan({"on_limit": "wait"} | of_tpu)
    yard = connect()
    if request.get("workdir"):
        request["workdir"] = yard.upload(str(request["workdir"]))
    if detach:
        return _say_accepted(yard.submit_runs(request, key))

    with attend(yard, request, key) as accepted:
        yard.api.patience, first = CANCEL_PATIENCE, accepted[0]
        output.note(f"Asked for {_named(accepted)}.")
        stream = Stream(yard, accepted, timeout)
        try:
            stream.follow()
            _note_missing_folder(stream.runs, request)
            tpu = None if first.sweep else _settle(yard, stream, request)
        except (KeyboardInterrupt, SystemExit, WaitTimeout):
            with suppress(OSError):  # Ctrl-C also ends a `| tee`, and that error would let the run carry on
                output.note(f"Cancelling {first.sweep or first.name}.")
            raise
    return _report_sweep(yard, stream.runs) if first.sweep else _report(stream.runs[0], tpu, request)


@click.command()
@click.argument("name", required=False)
@click.option("--all", "-a", "everything", is_flag=True, help="Also those that have ended.")
@text_option("--state", metavar="STATE", help="Only those in this state.")
@text_option("--owner", metavar="USER", help="Only this user's.")
@click.option("--mine", is_flag=True, help="Only your own.")
@text_option("--sweep", metavar="NAME", help="Only those of this sweep, ended or not.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Show the newest N.")
@output.json_option
def runs(name: str | None, everything: bool, mine: bool, limit: int | None, **query: str | None) -> None:
    """List runs, newest first, or describe one."""
    if mine and query["owner"]:
        raise click.UsageError("Give --mine or --owner, not both.")
    yard = connect()
    if name:
        found = _find(yard, name)
        return output.listing(found, RUN_COLUMNS) if _is_sweep(found, name) else output.details(found[0])
    if mine:
        query["owner"] = call("GET", "me")["name"]
    empty = (
        "There are no such runs." if any(query.values()) or everything else "No run is waiting or running."
    )
    empty += "" if everything else " For those that have ended, pass --all."
    return output.listing(islice(yard.runs(all=everything, **query), limit), RUN_COLUMNS, empty)


@click.command()
@click.argument("name")
@click.option("--follow", "-f", is_flag=True, help="Go on until the run has ended.")
@click.option("--worker", type=click.IntRange(0), metavar="RANK", help="Only this host, from 0.")
@click.option("--try", "try_number", type=click.IntRange(1), metavar="N", help="Only this try, from 1.")
@click.option("--skip", type=click.IntRange(0), default=0, metavar="N", help="Leave out the first N lines.")
@output.json_option
def logs(name: str, follow: bool, worker: int | None, try_number: int | None, skip: int) -> None:
    """Print the log of a run, of a sweep, or of a TPU's latest run."""
    from tpuyard.cli.streaming import Stream

    yard = connect()
    try:
        found = _find(yard, name)
    except NotFound as no_run:
        try:
            tpu = yard.get(name)
        except NotFound:
            raise no_run from None
        if not (found := list(islice(yard.runs(tpu=tpu.id, all=True), 1))):
            return _print_results(tpu)
    if worker is not None and (hosts := found[0].hosts) and worker >= hosts:
        raise YardError(f"{found[0].name} has no worker {worker}: its last is {hosts - 1}.")
    if skip and follow and len(found) > 1:
        raise click.UsageError("A sweep's lines come in no fixed order, so --skip needs the name of one run.")
    stream = Stream(yard, found, worker=worker, try_number=try_number, skip=skip, keep=output.wants_json())
    if follow:
        stream.follow()
    else:
        stream.print_stored()
    if output.wants_json():
        shown = [_as_json(run, _tpu_of(yard, run)) | {"log": stream.kept[run.id]} for run in stream.runs]
        output.say(shown if _is_sweep(found, name) else shown[0], "")
    return None


@click.command()
@click.argument("name")
@yes_option
@output.json_option
def cancel(name: str, yes: bool) -> None:
    """Stop a run, or all runs of a sweep."""
    yard = connect()
    found = _find(yard, name)
    ended = {run.id for run in found if run.ended_at}
    if unended := [run for run in found if run.id not in ended]:
        confirm(f"Cancel {_named(unended)}?", yes)
    sweep = _is_sweep(found, name)
    after = yard.cancel(name if sweep else found[0])
    states = "\n".join(
        f"{run.name}{' had already ended.' if run.id in ended else ':'} {run.message}" for run in after
    )
    output.say(after if sweep else after[0], states)


def _find(yard: Yard, name: str) -> list[Run]:
    """The run of that name or id, or the runs of that sweep in order, whichever is newer."""
    try:
        lone = [yard.get_run(name)]
    except NotFound:
        if not (sweep := _sweep(yard, name)):
            raise
        return sweep
    sweep = _sweep(yard, name)
    return sweep if sweep and sweep[0].created_at > lone[0].created_at else lone


def _sweep(yard: Yard, name: str) -> list[Run]:
    try:
        return sorted(yard.runs(sweep=name), key=lambda run: run.index or 0)
    except (Invalid, NotFound):  # an id, for one, is no sweep's name
        return []


def _is_sweep(found: list[Run], name: str) -> bool:
    return found[0].sweep == name.strip().lower()


def _named(runs: list[Run]) -> str:
    return f"{len(runs)} runs of {runs[0].sweep}" if runs[1:] else f"{runs[0].name} ({runs[0].id})"


def _tpu_of(yard: Yard, run: Run) -> Tpu | None:
    return yard.get(run.tpu_id) if run.tpu_id else None


def _settle(yard: Yard, stream: Stream, request: dict[str, Any]) -> Tpu | None:
    """Waits until a lone run's outcome is final, and its TPU is gone if it is going."""
    tpu = _tpu_of(yard, run := stream.runs[0])
    while tpu and run.reason == "command_failed" and not request.get("on") and _may_be_replaced(tpu):
        output.note(
            f"{run.message} {tpu.name} stays for {tpu.request.keep_on_failure}, and if it is preempted "
            "meanwhile, the run starts again. Waiting to see; Ctrl-C deletes it now."
        )
        try:
            yard.wait(tpu, lambda tpu: not _may_be_replaced(tpu), timeout=stream.time_left())
        except (KeyboardInterrupt, SystemExit, WaitTimeout):
            yard.delete(tpu)
            raise
        stream.follow()
        tpu = _tpu_of(yard, run := stream.runs[0])
    if tpu and tpu.state == "deleting":
        with output.progress() as show:
            show(f"Deleting {tpu.name}.")
            return yard.wait_until_ended(tpu, timeout=stream.time_left())
    return tpu


def _note_missing_folder(runs: list[Run], request: dict[str, Any]) -> None:
    if request.get("workdir") or not any(run.reason == "command_failed" for run in runs):
        return
    for word in str(request["command"]).split():
        with suppress(OSError):  # a word can be too long for a file's name
            if Path(word).is_file() and not Path(word).is_absolute():
                output.note(f"Your {word} was not uploaded: pass --workdir . to send this folder.")
                return


def _may_be_replaced(tpu: Tpu) -> bool:
    """A command often fails a moment before its TPU is seen to be preempted."""
    kept = tpu.state == "ready" and tpu.reason == "command_failed"
    return kept and tpu.request.on_preemption != "delete"


def _say_accepted(accepted: list[Run]) -> None:
    name = accepted[0].sweep or accepted[0].name
    text = f"Asked for {_named(accepted)}. To watch, run `tpuyard logs {name} --follow`."
    output.say(accepted if accepted[0].sweep else accepted[0], text)


def _report(run: Run, tpu: Tpu | None, request: dict[str, Any]) -> None:
    if output.wants_json():
        output.say(_as_json(run, tpu), "")
    if run.state == "succeeded":
        gone = " Its TPU is deleted." if tpu and tpu.state == "deleted" else ""
        output.note(f"{run.name} succeeded.{gone}")
        _note_if_left(tpu)
        return
    if run.reason != "command_failed":
        if run.state == "failed" and tpu and tpu.ended_at and tpu.reason == run.reason:
            raise TpuUnavailable(tpu)
        raise YardError(f"{run.name} is {run.state}. {run.message}")
    output.note(f"{run.name} failed. {run.message}")
    # Only hosts that call the service get a folder, and only those take another run.
    if _note_if_left(tpu) and tpu and request.get("workdir"):
        output.note(f"To try again on it, use `tpuyard run --on {tpu.name}` and no hardware flags.")
    click.get_current_context().exit(run.exit_status if run.exit_status and run.exit_status < 256 else 1)


def _note_if_left(tpu: Tpu | None) -> bool:
    """Tells of a TPU that its run has left idle and billing."""
    if not tpu or tpu.state != "ready" or tpu.reason not in ("kept", "command_failed"):
        return False
    if tpu.reason == "kept":
        stay = "is kept for your next run, and bills:"
    else:
        stay = f"stays for {tpu.request.keep_on_failure}, and bills: `tpuyard ssh {tpu.name}` to debug,"
    output.note(f"{tpu.name} {stay} `tpuyard rm {tpu.name}` to end it now.")
    return True


def _report_sweep(yard: Yard, runs: list[Run]) -> None:
    if output.wants_json():
        output.say(runs, "")
    others = [run for run in runs if run.state != "succeeded"]
    output.note(f"{len(runs) - len(others)} of {len(runs)} runs succeeded.")
    if others:
        output.table(others, "name state exit_status message", err=True)
    used = {run.tpu_id for run in runs}
    for tpu in yard.tpus(owner=runs[0].owner, state="ready"):
        if tpu.id in used:
            _note_if_left(tpu)
    if others:
        click.get_current_context().exit(1)


def _as_json(run: Run, tpu: Tpu | None) -> dict[str, Any]:
    """The TPU, with the run as one more field."""
    fields = tpu.model_dump(mode="json", warnings=False) if tpu else {}
    return fields | {"run": run.model_dump(mode="json", warnings=False)}


def _print_results(tpu: Tpu) -> None:
    """A TPU that ended before there were runs has only the end of each host's output."""
    if not tpu.request.command:
        raise YardError(f"{tpu.name} has had no run. For its history, run `tpuyard events {tpu.name}`.")
    if output.wants_json():
        return output.say(tpu, "")
    for host in tpu.results:
        output.note(f"==> {host.node}, worker {host.worker}: status {host.exit_status}")
        output.say(tpu, "\n".join(click.unstyle(host.output or "").splitlines()))
    return None


COMMANDS = [run, runs, logs, cancel]
