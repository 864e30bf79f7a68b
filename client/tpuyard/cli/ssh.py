"""Handing over to gcloud, which looks after keys and connections."""

import os
import shlex
import shutil

import click

from tpuyard.cli import output
from tpuyard.cli.batch import status
from tpuyard.cli.common import connect, given, name_argument
from tpuyard.errors import YardError
from tpuyard.gcloud_ssh import ssh_command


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
@click.option("--dry-run", is_flag=True, help="Only print the gcloud command.")
def ssh(name: str, flags: tuple[str, ...], node: int, dry_run: bool, **passed: str | None) -> None:
    """Log in to a TPU through gcloud. NAME may be USER@NAME."""
    user, _, name = name.rpartition("@")
    with output.progress() as show:
        tpu = connect().wait_until_ready(name, on_progress=lambda tpu: show(status(tpu)))
    if tpu.request.tensorflow_version:
        raise YardError(f"{tpu.name} is a TPU Node, which has no hosts to log in to.")
    if node >= len(tpu.nodes):
        raise YardError(f"{tpu.name} has no node {node}. Its last is {len(tpu.nodes) - 1}.")
    flags = (*(f"--{flag}={value}" for flag, value in given(passed).items()), *flags)
    command = [*ssh_command(tpu, node, user, flags), *click.get_current_context().meta["tail"]]
    if dry_run:
        output.say(command, shlex.join(command))
    elif gcloud := shutil.which("gcloud"):
        os.execv(gcloud, command)
    else:
        raise YardError(
            "gcloud is not on the PATH. Install it from https://cloud.google.com/sdk/docs/install."
        )
