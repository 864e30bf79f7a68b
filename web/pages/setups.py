"""The set-up as one file. Nobody applies one without having seen the difference."""

from io import BytesIO

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue

from orchestrator.model.errors import Invalid, validated
from orchestrator.setups import commands
from tpuyard import documents, setup_file
from tpuyard.errors import YardError
from tpuyard.models.people import Role
from tpuyard.models.setups import Setup
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages.forms import Form
from web.pages.navigation import do

blueprint = Blueprint("setup", __name__, url_prefix="/setup")


@blueprint.get("/tpuyard.yaml")
@allow(Role.ADMIN)
def download() -> Response:
    attachment = {"Content-Disposition": "attachment; filename=tpuyard.yaml"}
    return Response(_exported(), mimetype="application/yaml", headers=attachment)


@blueprint.route("", methods=["GET", "POST"])
@allow(Role.ADMIN)
def index() -> ResponseReturnValue:
    form = Form(initial={"file": _exported()})
    content = form["file"].encode()
    if form.sent:
        try:
            setup = validated(Setup, documents.read(BytesIO(content), "The file"))
            planned = commands.dry_run(current_context(), actor(), setup)
            lines = list(setup_file.difference(planned))
            if form.was_shown((setup, planned)) and planned.changes:
                lines = list(setup_file.difference(do(commands.apply, setup)))
                return render_template("setup_applied.html", lines=lines)
            return form.render("setup.html", lines=lines, changes=len(planned.changes))
        except YardError as unreadable:
            form.refuse(Invalid({"file": str(unreadable).removeprefix("The file: ")}))
        except Invalid as invalid:
            form.refuse(Invalid({"file": "; ".join(setup_file.mistakes(content, invalid.errors))}))
    return form.render("setup.html")


def _exported() -> str:
    with reading() as connection:
        return setup_file.write(commands.export(connection, actor(), now()).model_dump())
