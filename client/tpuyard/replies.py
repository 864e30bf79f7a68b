"""Reading the replies of a service that may be newer than this client."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from tpuyard.errors import YardError

Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], reply: dict[str, Any]) -> Model:
    """Unknown fields are dropped. A value that we do not know, such as a new state, stays as it came."""
    try:
        return model.model_validate(reply)
    except ValidationError:
        fields = model.model_fields
    if missing := [name for name, field in fields.items() if field.is_required() and name not in reply]:
        raise YardError(f"The reply lacks {', '.join(missing)}. Check the address, or upgrade the client.")
    known = {name: _value(field.annotation, reply[name]) for name, field in fields.items() if name in reply}
    return model.model_construct(**known)


def _value(kind: Any, value: Any) -> Any:
    if get_origin(kind) is list and isinstance(value, list):
        return [_value(get_args(kind)[0], item) for item in value]
    if not get_origin(kind) and isinstance(kind, type) and issubclass(kind, BaseModel):
        return parse(kind, value) if isinstance(value, dict) else value
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError:
        return value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
