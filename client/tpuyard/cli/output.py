"""What the commands print. Results go to stdout, and everything else to stderr."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import click

from tpuyard.errors import Invalid, YardError
from tpuyard.text import dollars
from tpuyard.text import harmless as harmless

Record = dict[str, Any]

MOST_FITTED_ROWS = 200

_COLOURS = {
    **dict.fromkeys(["ready", "succeeded", "available"], "green"),
    **dict.fromkeys(["pending", "provisioning", "changing", "deleting", "running"], "yellow"),
    **dict.fromkeys(["failed", "rejected", "stockout"], "red"),
}

_SCHEDULES = ("stop_at", "start_at")
_MONEY = ("budget", "spent", "committed", "left", "saved")

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, wanted: context.meta.update(json=wanted),
    help="Print JSON, and nothing else, on stdout.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def explain(error: YardError) -> str:
    """A refused field gets a line of its own, with its flag if it is missing."""
    if not (isinstance(error, Invalid) and error.errors):
        return str(error)
    parameters = click.get_current_context().meta["command"].params
    flags = {each.name: f"is missing: pass {each.opts[0]}" for each in parameters if each.opts[0][0] == "-"}
    lines = ["That is not valid."]
    for field, fault in error.errors.items():
        # An entry's number adds nothing to a fault that quotes the entry.
        name = re.sub(r"\.\d+$", "", field) if fault.startswith("'") else field
        lines.append(f"  {name}: {flags.get(field, 'is missing') if fault == 'Field required' else fault}")
    return "\n".join(lines)


def note(text: str) -> None:
    print(harmless(text), file=sys.stderr)  # unlike click.echo, this goes above a progress line


def say(result: Any, text: str) -> None:
    click.echo(_json(result) if wants_json() else harmless(text))


def listing(items: Iterable[Any], columns: str, empty: str = "There are none.") -> None:
    records = _plain(list(items))
    if wants_json():
        say(records, "")
    elif records:
        table(records, columns)
    else:
        note(empty)


def table(items: Iterable[Any], columns: str, err: bool = False) -> None:
    """`columns` names the fields, as in `name type=request.accelerator_type`."""
    titles = [column.partition("=")[0].rpartition(".")[2] for column in columns.split()]
    paths = [column.rpartition("=")[2].split(".") for column in columns.split()]
    rows = [[_cell(record, path) for path in paths] for record in _plain(list(items))]
    _print([_title(title).upper() for title in titles], rows, err)


def details(result: Any, shown: Record | None = None) -> None:
    """Each field that has a value, on a line of its own."""
    if wants_json():
        return say(result, "")
    fields = (shown or _plain(result)).items()
    return _print([], [[_title(name), text] for name, value in fields if (text := _text(name, value))])


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line on a terminal that says what is being waited for, and vanishes afterwards."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    words = TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold"))
    columns = SpinnerColumn(), TimeElapsedColumn(), words
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as line:
        task = line.add_task("Waiting for the service.", total=None)
        yield lambda text: line.update(task, description=harmless(_one_line(text)))


def relative(moment: datetime) -> str:
    from tpuyard.models.fields import format_duration

    ahead = moment - datetime.now(UTC)
    length = re.sub(r"\.\d", "", format_duration(abs(ahead)))
    return f"in {length}" if ahead.total_seconds() > 0 else f"{length} ago"


def _json(result: Any) -> str:
    from pydantic import TypeAdapter  # with an indent, the json module is many times slower

    return TypeAdapter[Any](Any).dump_json(result, indent=2, ensure_ascii=True, warnings=False).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.model_dump(mode="json", warnings=False) if hasattr(value, "model_dump") else value


def _title(name: str) -> str:
    return (name.removesuffix("_at") if _is_time(name) else name).replace("_", " ")


def _is_time(name: str) -> bool:
    return name.endswith("_at") and name not in _SCHEDULES


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cell(value: Any, path: list[str]) -> str:
    for name in path:
        value = (value or {}).get(name)
    return _one_line(_text(name, value)) or "-"


def _text(name: str, value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list() if name == "next_runs":
            return ", ".join(_text("at", item) for item in value)
        case list():
            return ", ".join(_text("", item) for item in value)
        case dict():
            return ", ".join(
                f"{key}=({_text('', item)})" if isinstance(item, dict | list) else f"{key}={_text('', item)}"
                for key, item in value.items()
                if item is not None
            )
        case str() if name == "at":
            return f"{datetime.fromisoformat(value).astimezone():%Y-%m-%d %H:%M:%S}"
        case str() if _is_time(name):
            return relative(datetime.fromisoformat(value))
        case int() | float() if name.endswith(("cost", "price")) or name in _MONEY:
            return dollars(value)
        case float():
            return f"{value:,.1f}"
    return str(value)


def _print(titles: list[str], rows: list[list[str]], err: bool = False) -> None:
    """A table is fitted to the terminal. In a pipe, or if it is very long, a row is a line."""
    fits = (sys.stderr if err else sys.stdout).isatty() and len(rows) <= MOST_FITTED_ROWS
    click.echo(_fitted(titles, rows, err) if fits or not titles else _in_columns([titles, *rows]), err=err)


def _in_columns(rows: list[list[str]]) -> str:
    from rich.cells import cell_len

    columns = []
    for column in zip(*rows, strict=True):
        safe = {cell: harmless(cell) for cell in set(column)}
        width = max(map(cell_len, safe.values()))
        padded = {cell: text + " " * (width - cell_len(text)) for cell, text in safe.items()}
        columns.append([padded[cell] for cell in column])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _fitted(titles: list[str], rows: list[list[str]], err: bool) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    width = None if (sys.stderr if err else sys.stdout).isatty() else 1_000_000
    console = Console(stderr=err, width=width)
    grid = Table(box=None, pad_edge=False, show_header=bool(titles))
    for title in titles or ("", ""):
        grid.add_column(title, overflow="fold", style=None if titles or grid.columns else "bold")
    for row in rows:
        grid.add_row(*(Text(harmless(cell), _COLOURS.get(cell, "")) for cell in row))
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
