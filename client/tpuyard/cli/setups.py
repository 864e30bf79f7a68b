"""The set-up as one file, to keep in version control."""

from io import BytesIO
from typing import IO

import click

from tpuyard.cli import output
from tpuyard.cli.common import connect
from tpuyard.errors import Invalid, YardError


@click.command()
@output.json_option
def export() -> None:
    """Print defaults, users, offers, hooks and rules as YAML, without secrets."""
    from tpuyard import setup_file

    setup = connect().export()
    if output.wants_json():
        output.say(setup, "")
    else:
        click.echo(setup_file.write(setup).encode(), nl=False)  # UTF-8, whatever the terminal's encoding


@click.command()
@click.option("--file", "-f", type=click.File("rb"), required=True, metavar="FILE", help="YAML or JSON.")
@click.option("--dry-run", is_flag=True, help="Show the difference, and change nothing.")
@output.json_option
def apply(file: IO[bytes], dry_run: bool) -> None:
    """Make the set-up match a file. It removes nothing."""
    from tpuyard import documents, setup_file
    from tpuyard.text import count_of

    name, content = getattr(file, "name", "<stdin>"), file.read(documents.MAX_BYTES + 1)
    try:
        applied = connect().apply(documents.read(BytesIO(content), name), dry_run=dry_run)
    except Invalid as refusal:
        lines = [f"{name}: {each}" for each in setup_file.mistakes(content, refusal.errors)]
        raise YardError("\n".join(["Nothing was changed.", *lines])) from None
    outcome = f"{'It would make' if dry_run else 'Made'} {count_of(len(applied.changes), 'change')}."
    outcome = outcome if applied.changes else "There is nothing to change."
    output.say(applied, "\n".join([*setup_file.difference(applied), outcome]))


COMMANDS = [export, apply]
