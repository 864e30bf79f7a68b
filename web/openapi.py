"""The OpenAPI document, made from the routes' signatures, docstrings and access rules."""

import re
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from inspect import getdoc
from threading import Lock
from typing import Any

from flask import Flask, Response, jsonify
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from tpuyard.models.people import Role
from tpuyard.models.tpus import Problem
from web import access, problems
from web.api.endpoint import Signature

Json = dict[str, Any]
Schemas = dict[tuple[Any, JsonSchemaMode], Json]

_SCHEMAS = "#/components/schemas/"
_DESCRIPTION = "Self-service Google Cloud TPUs that arrive early and never leak."
# A blueprint's routes are listed under its name, unless this gives a better heading.
_TAGS = {"tpus": "TPUs", "inbound": "Hooks", "cleanup": "Cleanup rules", "limits": "Offers and defaults"}
_PROBLEMS = {
    "4XX": "Refused, and nothing has changed. A 422 names each bad field in `errors`.",
    "502": "Google refused the service's own call.",
    "503": "The database or Google cannot be reached. Try again.",
}


def install(app: Flask) -> None:
    building = Lock()  # the first readers would each build it

    @cache
    def text() -> bytes:
        return jsonify(_document(app)).get_data()

    @app.get("/openapi.json", endpoint="openapi.spec")
    @access.public
    def spec() -> Response:
        with building:
            return Response(text(), mimetype="application/json")


def _document(app: Flask) -> Json:
    routes = list(_routes(app))
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Problem, "serialization")]
    for *_, signature in routes:
        models += [(model, "validation") for model in (signature.query, signature.body) if model]
        models += [(signature.reply, "serialization")] if signature.reply else []
    schemas, shared = models_json_schema(list(dict.fromkeys(models)), ref_template=_SCHEMAS + "{model}")
    definitions = shared["$defs"]
    paths: Json = {}
    queries = set()
    for path, method, endpoint, signature in routes:
        operation = paths.setdefault(path, {})[method] = _outline(
            path, endpoint, app.view_functions[endpoint]
        )
        _describe(operation, signature, schemas)
        if signature.query:
            queries.add(name := schemas[signature.query, "validation"]["$ref"].removeprefix(_SCHEMAS))
            operation["parameters"] += _query_parameters(definitions[name])
        if isinstance(rule := access.rule_of(app, endpoint), Role):
            operation["security"] = [{"bearer": []}]
            operation["description"] = f"{operation.get('description', '')}\n\nLeast role: {rule}.".strip()
    blueprints = dict.fromkeys(endpoint.partition(".")[0] for _, _, endpoint, _ in routes)
    return {
        "openapi": "3.1.0",
        "info": {"title": "tpuyard", "version": version("tpuyard"), "description": _DESCRIPTION},
        "tags": [{"name": _tag(blueprint)} for blueprint in blueprints],
        "paths": paths,
        "components": {
            "schemas": {name: definitions[name] for name in definitions.keys() - queries},
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _tag(blueprint: str) -> str:
    return _TAGS.get(blueprint, blueprint.title())


def _outline(path: str, endpoint: str, view: object) -> Json:
    """The first line of a view's docstring is its summary, and the rest is its description."""
    summary, _, description = (getdoc(view) or "").partition("\n\n")
    return {
        "operationId": endpoint.replace(".", "_"),
        "tags": [_tag(endpoint.partition(".")[0])],
        "summary": summary,
        "parameters": [
            {"in": "path", "name": name, "required": True, "schema": {"type": "string"}}
            for name in re.findall(r"{(\w+)}", path)
        ],
    } | ({"description": description} if description else {})


def _routes(app: Flask) -> Iterator[tuple[str, str, str, Signature]]:
    for rule in app.url_map.iter_rules():
        if signature := getattr(app.view_functions[rule.endpoint], "signature", None):
            path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)
            for method in (rule.methods or set()) - {"HEAD", "OPTIONS"}:
                yield path, method.lower(), rule.endpoint, signature


def _describe(operation: Json, signature: Signature, schemas: Schemas) -> None:
    success: Json = {"description": HTTPStatus(signature.status).phrase}
    if signature.status != HTTPStatus.NO_CONTENT:
        schema = schemas[signature.reply, "serialization"] if signature.reply else {"type": "string"}
        success["content"] = {signature.media_type: {"schema": schema}}
    problem = {problems.MEDIA_TYPE: {"schema": schemas[Problem, "serialization"]}}
    operation["responses"] = {str(signature.status): success} | {
        status: {"description": meaning, "content": problem} for status, meaning in _PROBLEMS.items()
    }
    if signature.body:
        content = {"application/json": {"schema": schemas[signature.body, "validation"]}}
        operation["requestBody"] = {"required": True, "content": content}
    operation["parameters"] += [
        {"in": "header", "name": name, "description": meaning, "schema": {"type": "string"}}
        for name, meaning in signature.headers.items()
    ]


def _query_parameters(model: Json) -> Iterator[Json]:
    for name, field in model["properties"].items():
        # In a query, a parameter is left out, never null.
        schema = {key: value for key, value in field.items() if key != "description" and value is not None}
        if len(kinds := [kind for kind in field.get("anyOf", []) if kind != {"type": "null"}]) == 1:
            schema = {key: value for key, value in schema.items() if key != "anyOf"} | kinds[0]
        yield {
            "in": "query",
            "name": name,
            "required": name in model.get("required", []),
            "description": field.get("description", ""),
            "schema": schema,
        }
