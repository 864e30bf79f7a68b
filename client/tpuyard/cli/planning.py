"""What can be had, and what a request would ask for."""

from collections import defaultdict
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
    """One type gets a row for each zone and model, cheapest first. Several get a row each."""
    found = sorted(
        items("accelerator-types", accelerator_type=type, **query),
        key=lambda each: (
            each["accelerator_type"].partition("-")[0],
            each["chips"],
            each["hourly_cost"] is None,
            each["hourly_cost"],
        ),
    )
    by_type = defaultdict(list)
    for each in found:
        by_type[each["accelerator_type"]].append(each)
    if output.wants_json() or len(by_type) < 2:
        empty = "Nothing that you may ask for matches. See `tpuyard offers ls`."
        return output.listing(found, f"{PLACE_COLUMNS} {ANSWER_COLUMNS}", empty)
    models = sorted(
        {each["provisioning_model"] for each in found}, key=lambda each: (each != "on_demand", each)
    )
    prices = " ".join(f"{model}={model}_price" for model in models)
    output.table(map(_summary, by_type.values()), f"type=accelerator_type chips {prices} regions")
    return output.note("Prices are the lowest for an hour. Name a type to see each of its zones.")


def _summary(cheapest_first: list[Record]) -> Record:
    prices = {f"{each['provisioning_model']}_price": each["hourly_cost"] for each in cheapest_first[::-1]}
    regions = sorted({each["zone"].rpartition("-")[0] for each in cheapest_first})
    return cheapest_first[0] | prices | {"regions": regions}
