"""The map of what each zone last answered."""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from flask import Blueprint, render_template

from orchestrator.model import hardware
from orchestrator.placement.overview import overview
from tpuyard.models.capacity import Capacity, CapacityQuery
from tpuyard.models.people import Role
from web.access import allow
from web.context import current_context, now, reading
from web.pages.forms import Filters

blueprint = Blueprint("capacity", __name__)


class Grid(NamedTuple):
    zones: list[str]
    types: list[str]
    cells: dict[tuple[str, str], Capacity]


@blueprint.get("/capacity")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        page = overview(
            connection, Filters().query(CapacityQuery, limit=500), now(), current_context().settings
        )
    groups = defaultdict(list)
    # A type that every zone has refused was probably mistyped, and gets no column.
    real = {seen.accelerator_type for seen in page.items if seen.status != "refused"}
    refused = {
        seen.accelerator_type for seen in page.items if now() - seen.seen_at < timedelta(days=1)
    } - real
    for seen in page.items:
        if seen.accelerator_type in real:
            groups[seen.project, seen.provisioning_model, seen.api].append(seen)
    return render_template(
        "capacity.html",
        page=page,
        refused=sorted(refused),
        grids={key: _grid(groups[key]) for key in sorted(groups)},
    )


def _grid(answers: list[Capacity]) -> Grid:
    return Grid(
        sorted({seen.zone for seen in answers}),
        sorted({seen.accelerator_type for seen in answers}, key=hardware.by_size),
        {(seen.zone, seen.accelerator_type): seen for seen in answers},
    )
