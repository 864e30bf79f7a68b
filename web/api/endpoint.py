"""A view's annotations say what it takes and gives. They serve both validation and the OpenAPI document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, get_origin, get_type_hints

from flask import Response, request
from pydantic import BaseModel
from pydantic_core import from_json
from werkzeug.exceptions import BadRequest

from orchestrator.model.errors import Invalid, validated


@dataclass(frozen=True)
class Signature:
    query: type[BaseModel] | None
    body: type[BaseModel] | None
    reply: type[BaseModel] | None
    status: int
    headers: dict[str, str]
    media_type: str


def endpoint(
    status: int = 200,
    raw_body: type[BaseModel] | None = None,
    headers: dict[str, str] | None = None,
    media_type: str = "application/json",
) -> Callable[[Callable[..., Any]], Callable[..., Response]]:
    """Fills the view's `query` and `body` parameters, and sends the model that it returns; None is a 204.

    `raw_body` and `headers` (names and meanings) document what the view reads by itself.
    """

    def decorate(view: Callable[..., Any]) -> Callable[..., Response]:
        hints = get_type_hints(view)
        query, body, reply = hints.get("query"), hints.get("body"), hints["return"]

        @wraps(view)
        def serve(**arguments: Any) -> Response:
            if query:
                arguments["query"] = validated(query, _query_fields(query))
            if body:
                arguments["body"] = validated(body, json_object())
            result = view(**arguments)
            if isinstance(result, BaseModel):
                return Response(result.model_dump_json(), status, mimetype=media_type)
            return Response(status=204) if result is None else result

        model = reply if issubclass(reply, BaseModel) else None
        code = 204 if reply is type(None) else status
        vars(serve)["signature"] = Signature(query, body or raw_body, model, code, headers or {}, media_type)
        return serve

    return decorate


def json_object() -> dict[str, Any]:
    """The body, whatever its Content-Type says: `curl -d` calls everything a form."""
    data = request.get_data().removeprefix(b"\xef\xbb\xbf")
    try:
        fields = from_json(data, allow_inf_nan=False) if data.strip() else {}
    except ValueError as error:
        raise BadRequest(f"The body is not valid JSON in UTF-8: {error}.") from None
    if not isinstance(fields, dict):
        raise Invalid({"body": "must be a JSON object"})
    return fields


def _query_fields(model: type[BaseModel]) -> dict[str, Any]:
    """An empty parameter counts as left out."""
    fields: dict[str, Any] = {}
    for name, given in request.args.lists():
        field, values = model.model_fields.get(name), [value for value in given if value]
        if field and get_origin(field.annotation) is list:
            fields[name] = values
        elif len(set(values)) > 1:
            raise Invalid({name: "may be given only once"})
        elif values:
            fields[name] = values[0]
    return fields
