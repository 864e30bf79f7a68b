"""What can be had, and what a request would ask for."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import click

from tpuyard.cli import output
from tpuyard.cli.common import connect, items
from tpuyard.cli.output import Record
from tpuyard.text import dollars

PLACE_COLUMNS = "type=accelerator_type zone model=provisioning_model"
ANSWER_COLUMNS = "$/hour=hourly_cost last_answer=status seen_at"

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Only print what would be asked for, in which order and at what price."
)


def show_plan(request: dict[str, Any]) -> None:
    plan = connect().plan_of({"name": "plan"} | request)
    if output.wants_json():
        return output.say(plan, "")
    rows = [
        item.model_dump(mode="json") | {"#": place, "note": " ".join(item.notes())}
        for place, item in enumerate(plan.items, 1)
    ]
    project = "project" if len({each.project for each in plan.items}) > 1 else ""
    note = "note" if any(row["note"] for row in rows) else ""
    output.table(rows, f"# {PLACE_COLUMNS} {project} {ANSWER_COLUMNS} {note}")
    if plan.excluded:
        click.echo("\nLeft out:")
        output.table(plan.excluded, f"{PLACE_COLUMNS} reason")
    at_once = f" Up to {plan.most_attempts} may be under way at once." if plan.most_attempts > 1 else ""
    cost = f" It can cost up to {dollars(plan.most_cost)}." if plan.most_cost else ""
    return output.note(f"Nothing was asked for.{at_once}{cost}")


def show_availability(type: str | None, **query: str | None) -> None:
    """One type gets a row for each zone and model, cheapest first. Several get a row each.

    With no type named, each generation gets one row, since some have a hundred sizes.
    """
    found = sorted(
        items("accelerator-types", accelerator_type=type, **query),
        key=lambda each: (
            _generation(each),
            each["chips"],
            each["hourly_cost"] is None,
            each["hourly_cost"],
        ),
    )
    by_type = _grouped(found, lambda each: each["accelerator_type"])
    if output.wants_json() or len(by_type) < 2:
        empty = "Nothing that you may ask for matches. See `tpuyard offers ls`."
        return output.listing(found, f"{PLACE_COLUMNS} {ANSWER_COLUMNS}", empty)
    models = sorted(
        {each["provisioning_model"] for each in found}, key=lambda each: (each != "on_demand", each)
    )
    prices = " ".join(f"{model}={model}_price" for model in models)
    if type:
        output.table(map(_summary, by_type), f"type=accelerator_type chips {prices} regions")
        return output.note("Prices are the lowest for an hour. Name a type to see each of its zones.")
    output.table(map(_generation_summary, _grouped(found, _generation)), f"types {prices} regions")
    return output.note(
        "Prices are the lowest for one chip for an hour. "
        "Give a pattern such as 'v6e-*' to see each size, or a type to see each of its zones."
    )


def _generation(place: Record) -> str:
    return str(place["accelerator_type"]).partition("-")[0]


def _grouped(places: list[Record], key: Callable[[Record], str]) -> list[list[Record]]:
    groups = defaultdict(list)
    for each in places:
        groups[key(each)].append(each)
    return list(groups.values())


def _summary(places: list[Record]) -> Record:
    """The first place, with the regions of all and the lowest price of each provisioning model."""
    priced = [each for each in places if each["hourly_cost"] is not None]
    dearest_first = sorted(priced, key=lambda each: -each["hourly_cost"])
    prices = {f"{each['provisioning_model']}_price": each["hourly_cost"] for each in dearest_first}
    return places[0] | prices | {"regions": sorted({each["zone"].rpartition("-")[0] for each in places})}


def _generation_summary(smallest_first: list[Record]) -> Record:
    ends = dict.fromkeys(smallest_first[index]["accelerator_type"] for index in (0, -1))
    per_chip = [
        each | {"hourly_cost": each["hourly_cost"] and each["hourly_cost"] / each["chips"]}
        for each in smallest_first
    ]
    return _summary(per_chip) | {"types": " to ".join(ends)}
