"""The API reference, drawn from the OpenAPI document."""

from flask import Blueprint, current_app, make_response, render_template

from tpuyard.models.people import Role
from web.access import allow
from web.pages.navigation import public_address

blueprint = Blueprint("reference", __name__)


@blueprint.get("/reference")
@allow(Role.VIEWER)
def index() -> str:
    document = make_response(current_app.view_functions["openapi.spec"]()).get_json()
    sections: dict[str, list[object]] = {tag["name"]: [] for tag in document["tags"]}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            sections.setdefault(operation["tags"][0], []).append((method.upper(), path, operation))
    return render_template(
        "reference.html",
        sections=sections,
        schemas=document["components"]["schemas"],
        address=public_address(),
    )
