"""Column types and conventions that all tables share."""

from enum import StrEnum
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json
from sqlalchemy import Dialect, Index, String, Table, Text, TypeDecorator, text
from sqlmodel import Field, SQLModel

from tpuyard.models.request import Alternative
from tpuyard.models.tpus import StoredRequest

# Alembic can alter only the constraints that have names.
SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ck": "ck_%(table_name)s_%(constraint_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}


Model = TypeVar("Model", bound=BaseModel)

# For fields that are newer than a stored request.
_REQUEST_DEFAULTS = {name: field.default for name, field in StoredRequest.model_fields.items()}


def as_stored(kind: type[Model], values: dict[str, Any]) -> Model:
    """A model with these values for all its fields, unchecked. `model_construct` takes ten times as long."""
    model = object.__new__(kind)
    model.__setstate__({"__dict__": values, "__pydantic_fields_set__": set(values)})
    return model


def _stored_request(values: dict[str, Any]) -> StoredRequest:
    values["alternatives"] = [Alternative.model_construct(**each) for each in values["alternatives"]]
    return as_stored(StoredRequest, values)


class Json(TypeDecorator[Any]):
    """A typed value, as JSON text. Replace such a value: a change in place is not noticed."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self.adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self.adapter.serializer.to_json(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self.adapter.validator.validate_json(value)


class RequestJson(Json):
    """A request is not judged again when it is read, so a stricter rule never locks out an old one."""

    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and _stored_request(_REQUEST_DEFAULTS | from_json(value))


class Choice(TypeDecorator[StrEnum]):
    """An enum as plain text, which is easier to migrate than PostgreSQL's own enums."""

    impl = String
    cache_ok = True

    def __init__(self, choices: type[StrEnum]) -> None:
        super().__init__()
        self.choices = choices

    def process_result_value(self, value: str | None, dialect: Dialect) -> StrEnum | None:
        return None if value is None else self.choices(value)


class Record(SQLModel):
    """A row as a plain object. `db.changes` handles these at a third of the cost of an ORM session."""

    __setattr__ = object.__setattr__  # type: ignore[assignment]  # SQLModel's serves sessions, and is slow


TABLES: dict[type[Record], Table] = {}
"""The table of each kind of record, in an order in which rows can be inserted."""


def register(record: type[Record], row: type[SQLModel]) -> Table:
    TABLES[record] = table_of(row)
    return TABLES[record]


def column(sql_type: TypeDecorator[Any], **options: Any) -> Any:
    return Field(sa_type=sql_type, **options)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


def table_of(row: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(row.__tablename__)]
