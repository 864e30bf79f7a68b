"""The `tpuyard` command. To keep `--help` quick, pydantic, httpx and rich are imported only when needed."""

from importlib.metadata import entry_points

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Self-service Google Cloud TPUs that arrive early and never leak."""


for entry_point in entry_points(group="tpuyard.commands"):
    for command in entry_point.load():
        main.add_command(command)
