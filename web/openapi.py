"""The OpenAPI document. APIFlask lists the routes; their signatures and access rules fill it in."""

import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from apiflask import APIFlask
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from tpuyard.models.people import Role
from tpuyard.models.tpus import Problem
from web import access, problems
from web.api.endpoint import Signature

Json = dict[str, Any]
Schemas = dict[tuple[Any, JsonSchemaMode], Json]

_SCHEMAS = "#/components/schemas/"
_PROBLEMS = {
    "4XX": "Refused, and nothing has changed. A 422 names each bad field in `errors`.",
    "502": "Google refused the service's own call.",
    "503": "The database or Google cannot be reached. Try again.",
}


def install(app: APIFlask) -> None:
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        AUTO_SERVERS=False,  # the document is cached, and would keep the Host header of its first reader
        DESCRIPTION="Self-service Google Cloud TPUs that arrive early and never leak.",
        SECURITY_SCHEMES={"bearer": {"type": "http", "scheme": "bearer"}},
    )
    access.public(app.view_functions["openapi.spec"])
    app.spec_processor(lambda document: _complete(app, document))


def _complete(app: APIFlask, document: Any) -> Json:
    routes = list(_routes(app))
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Problem, "serialization")]
    for *_, signature in routes:
        models += [(model, "validation") for model in (signature.query, signature.body) if model]
        models += [(signature.reply, "serialization")] if signature.reply else []
    schemas, shared = models_json_schema(list(dict.fromkeys(models)), ref_template=_SCHEMAS + "{model}")
    definitions = shared["$defs"]
    listed, document["paths"], queries = document["paths"], {}, set()
    for path, method, endpoint, signature in routes:
        operation = document["paths"].setdefault(path, {})[method] = listed[path][method]
        _describe(operation, signature, schemas)
        operation["operationId"] = endpoint.replace(".", "_")
        if signature.query:
            queries.add(name := schemas[signature.query, "validation"]["$ref"].removeprefix(_SCHEMAS))
            operation["parameters"] += _query_parameters(definitions[name])
        if isinstance(rule := access.rule_of(app, endpoint), Role):
            operation["security"] = [{"bearer": []}]
            operation["description"] = f"{operation.get('description', '')}\n\nLeast role: {rule}.".strip()
    document["components"]["schemas"] = {name: definitions[name] for name in definitions.keys() - queries}
    return dict(document)


def _routes(app: APIFlask) -> Iterator[tuple[str, str, str, Signature]]:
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
    operation["parameters"] = operation.get("parameters", []) + [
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
