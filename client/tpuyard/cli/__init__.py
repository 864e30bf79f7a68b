"""The `tpuyard` command. To keep `--help` quick, pydantic, httpx and rich are imported only when needed."""

import io
import sys
from importlib.metadata import entry_points
from typing import Any

import click

from tpuyard import __version__
from tpuyard.cli import (
    account,
    admin,
    changing,
    fleet,
    getting,
    looking,
    output,
    running,
    secrets,
    setups,
    ssh,
    strays,
)
from tpuyard.cli.common import Group
from tpuyard.errors import YardError

INTERRUPTED = 130

SECTIONS: dict[str, list[click.Command]] = {
    "Use TPUs": [*getting.COMMANDS, ssh.ssh, ssh.ssh_config],
    "Run commands on them": [*running.COMMANDS, secrets.secrets],
    "Look at them": looking.COMMANDS,
    "Change them": changing.COMMANDS,
    "Look at the fleet": [*fleet.COMMANDS, strays.strays],
    "Administer": [*admin.COMMANDS, *setups.COMMANDS],
    "Set up": [*account.COMMANDS, ssh.ssh_keys],
    "Run the service": [
        command for entry in entry_points(group="tpuyard.commands") for command in entry.load()
    ],
}


class Main(Group):
    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # it may lack the letters of somebody's description
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(context)
        except YardError as error:
            raise click.ClickException(output.harmless(output.explain(error))) from None
        except KeyboardInterrupt:
            context.exit(INTERRUPTED)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            if rows := [(f"{each.name:{width}}", each.get_short_help_str(80)) for each in commands]:
                with formatter.section(title):
                    formatter.write_dl(rows)


main = Main(
    "tpuyard",
    commands=[command for commands in SECTIONS.values() for command in commands],
    help="Self-service Google Cloud TPUs that arrive early and never leak.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
click.version_option(__version__, message="tpuyard %(version)s")(main)
