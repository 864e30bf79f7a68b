"""Logging in: with plain ssh where a TPU has the user's keys, and otherwise through gcloud."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import time
from typing import TYPE_CHECKING, TextIO

import click

from tpuyard.cli import output
from tpuyard.cli.batch import status
from tpuyard.cli.common import connect, given, name_argument
from tpuyard.errors import YardError
from tpuyard.gcloud_ssh import ssh_command

if TYPE_CHECKING:
    from tpuyard import Yard
    from tpuyard.models.ssh import SshAccess
    from tpuyard.models.tpus import Tpu

KEY_TRIES, KEY_PAUSE_SECONDS = 8, 10.0  # while it boots; Google allows ten reads of a host's keys a minute
NO_RANKS = "Its hosts have not told their ranks, so they are counted by the names of their VMs."
GCLOUD_ENDPOINT = "CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU"  # points gcloud at an emulator
INSTALL = {"gcloud": "Install it from https://cloud.google.com/sdk/docs/install.", "ssh": "Install OpenSSH."}


class KeepsTail(click.Command):
    """Click would drop the `--` that gcloud needs in front of ssh's own arguments."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        context.meta["tail"] = args[cut:]
        return super().parse_args(context, args[:cut])


@click.command(cls=KeepsTail, context_settings={"ignore_unknown_options": True})
@name_argument
@click.argument("flags", nargs=-1, type=click.UNPROCESSED, metavar="[GCLOUD_FLAG]... [-- SSH_ARG...]")
@click.option("--node", type=click.IntRange(0), default=0, metavar="N", help="Which slice, from 0.")
@click.option("--worker", metavar="WORKER", help="Which host, from 0, or all.")
@click.option("--command", metavar="COMMAND", help="Run this in place of a shell.")
@click.option("--gcloud", is_flag=True, help="Go through gcloud, even if the TPU has your keys.")
@click.option("--dry-run", is_flag=True, help="Only print the command.")
def ssh(
    name: str, flags: tuple[str, ...], node: int, gcloud: bool, dry_run: bool, **passed: str | None
) -> None:
    """Log in to a TPU. NAME may be USER@NAME.

    It uses plain ssh if the TPU has your `ssh-keys`. Otherwise, or with its flags, it uses gcloud.
    """
    user, _, name = name.rpartition("@")
    yard, tail = connect(), click.get_current_context().meta["tail"]
    with output.progress() as show:
        tpu = yard.wait_until_ready(name, on_progress=lambda tpu: show(status(tpu)))
    if tpu.request.tensorflow_version:
        raise YardError(f"{tpu.name} is a TPU Node, which has no hosts to log in to.")
    if node >= len(tpu.nodes):
        raise YardError(f"{tpu.name} has no node {node}. Its last is {len(tpu.nodes) - 1}.")
    may_be_plain = not (gcloud or set(flags) - {"--internal-ip"})
    has_vms = any(host.instance for host in tpu.nodes[node].endpoints)
    access = _access(yard, tpu) if may_be_plain or has_vms else None
    if access and not access.by_rank and passed["worker"] != "all":
        output.note(f"{tpu.name}: {NO_RANKS}")
    if access and may_be_plain and access.user and user in ("", access.user):
        commands = _plain(yard, tpu, access, node, bool(flags), tail[1:], **passed)
    elif access and has_vms:  # gcloud reaches one of these at a time
        workers = _workers(len(access.hosts), **passed)
        flags = (*([f"--command={passed['command']}"] if passed["command"] else []), *flags)
        instances = [host.instance for host in access.hosts if host.worker in workers]
        commands = [[*ssh_command(tpu, node, user, flags, instance), *tail] for instance in instances]
    else:
        flags = (*(f"--{flag}={value}" for flag, value in given(passed).items()), *flags)
        commands = [[*ssh_command(tpu, node, user, flags), *tail]]
    program = commands[0][0]
    if dry_run:
        for command in commands:
            output.say(command, shlex.join(command))
    elif not (path := shutil.which(program)):
        why = f" {access.reason} See `tpuyard ssh-keys --help`." if access and access.reason else ""
        raise YardError(f"{program} is not on the PATH. {INSTALL[program]}{why}")
    elif (
        program == "gcloud"
        and GCLOUD_ENDPOINT not in os.environ
        and yard.api.call("GET", "/me").get("emulated")
    ):
        raise YardError(
            f"{tpu.name} is emulated, so it has no host to log in to. "
            f"To run a command there, use `tpuyard run --on {tpu.name}`."
        )
    elif len(commands) == 1:
        os.execv(path, commands[0])
    else:
        running = [subprocess.Popen(command, stdin=subprocess.DEVNULL) for command in commands]
        raise SystemExit(next(filter(None, [process.wait() for process in running]), 0))


def _access(yard: Yard, tpu: Tpu) -> SshAccess:
    from tpuyard.models.ssh import SshAccess

    return SshAccess.model_validate(yard.api.call("GET", f"/tpus/{tpu.id}/ssh"))


def _plain(
    yard: Yard,
    tpu: Tpu,
    access: SshAccess,
    node: int,
    internal: bool,
    tail: list[str],
    worker: str | None,
    command: str | None,
) -> list[list[str]]:
    """One command for each of the chosen hosts."""
    from tpuyard import plain_ssh

    workers = _workers(len(tpu.nodes[node].endpoints), worker, command)
    for _ in range(KEY_TRIES):
        hosts = [host for host in access.hosts if host.node == node and host.worker in workers]
        if len(hosts) == len(workers) and all(host.host_keys for host in hosts):
            break
        time.sleep(KEY_PAUSE_SECONDS)
        access = _access(yard, tpu)
    else:
        raise YardError(f"{tpu.name} has not published its host keys. Try again, or add --gcloud.")
    plain_ssh.trust(tpu, access)
    return [
        [
            "ssh",
            *(f"-o{name}={value}" for name, value in plain_ssh.options(tpu, host).items()),
            f"{access.user}@{plain_ssh.address(host, internal)}",
            *tail,
            *(["--", command] if command else []),
        ]
        for host in hosts
    ]


def _workers(count: int, worker: str | None, command: str | None) -> set[int]:
    """As gcloud takes them: all, or numbers and ranges with commas."""
    chosen, text = set[int](), worker or "0"
    for part in (f"0-{count - 1}" if text.lower() == "all" else text).split(","):
        first, _, last = part.partition("-")
        if not (
            first.isdecimal() and (last or first).isdecimal() and int(first) <= int(last or first) < count
        ):
            raise click.BadParameter(f"give all, or numbers from 0 to {count - 1}", param_hint="--worker")
        chosen.update(range(int(first), int(last or first) + 1))
    if len(chosen) > 1 and not command:
        raise click.UsageError("Give --command to use several hosts.")
    return chosen


@click.command("ssh-config")
@click.option("--internal-ip", is_flag=True, help="Use the hosts' internal addresses.")
def ssh_config(internal_ip: bool) -> None:
    """Print a Host for each of your ready TPUs, for ssh, editors and rsync.

    NAME is a TPU's first host, and NAME.1 and so on are the others.
    """
    from tpuyard import plain_ssh

    yard = connect()
    if not (ready := list(yard.tpus(owner=yard.api.call("GET", "/me")["name"], state="ready"))):
        output.note("You have no ready TPU.")
    for tpu in ready:
        try:
            access = _access(yard, tpu)
        except YardError as error:  # it has just stopped being ready, or its zone does not answer
            output.note(f"{tpu.name} is left out. {error}")
            continue
        if not (access.user and all(host.host_keys for host in access.hosts)):
            output.note(f"{tpu.name} is left out. {access.reason or 'It has yet to publish its host keys.'}")
            continue
        if not access.by_rank:
            output.note(f"{tpu.name}: {NO_RANKS}")
        plain_ssh.trust(tpu, access)
        for index, host in enumerate(access.hosts):
            options = {"HostName": plain_ssh.address(host, internal_ip), "User": access.user}
            click.echo(f"Host {tpu.name}.{index}" if index else f"Host {tpu.name}")
            for name, value in (options | plain_ssh.options(tpu, host)).items():
                click.echo(f"  {name} {value}")


@click.command("ssh-keys")
@click.argument("files", nargs=-1, type=click.File(errors="replace"))
@click.option("--clear", is_flag=True, help="Remove them all.")
@output.json_option
def ssh_keys(files: tuple[TextIO, ...], clear: bool) -> None:
    """Show your public keys, or replace them with those in FILES.

    They go on each TPU that you ask for from then on, so that you need no gcloud to log in.
    """
    from tpuyard.models.ssh import public_key

    if files and clear:
        raise click.UsageError("Give files or --clear, not both.")
    keys: list[str] = []
    for file in files:
        try:  # here, so that a private key never leaves this machine
            keys += map(public_key, [line for line in file if line.strip()] or [""])
        except ValueError as error:
            raise click.BadParameter(f"each line {error}", param_hint=file.name) from None
    api = connect().api
    me = api.call("PATCH", "/me", {"ssh_keys": keys}) if files or clear else api.call("GET", "/me")
    output.say(me["ssh_keys"], "\n".join(me["ssh_keys"]) or "You have no ssh keys.")
