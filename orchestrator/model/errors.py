"""The ways in which the service says no. Each message is written for the person who will read it."""

from typing import ClassVar, TypeVar

from pydantic import BaseModel, ValidationError

from tpuyard.models.fields import field_errors

Model = TypeVar("Model", bound=BaseModel)


class Refusal(Exception):
    status: ClassVar[int]


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class Unconfirmed(Conflict):
    """It can be done, once the caller has read the warning."""

    def __init__(self, warning: str) -> None:
        super().__init__(f"{warning} To go ahead all the same, set confirm to true.")
        self.warning = warning


class Invalid(Refusal):
    status = 422

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__("; ".join(f"{field}: {problem}" for field, problem in errors.items()))
        self.errors = errors

    def under(self, path: str) -> "Invalid":
        """The same, for fields that stand in a part of a larger body."""
        return Invalid({f"{path}{field}": problem for field, problem in self.errors.items()})


class CloudRefused(Refusal):
    """Google said no to the service itself, which the caller cannot mend."""

    status = 502


class Unavailable(Refusal):
    status = 503


class CannotStart(Exception):
    """A fault of the installation, in one sentence that says how to mend it."""


def nothing_given(change: type[BaseModel]) -> Invalid:
    return Invalid({"body": f"give at least one of {', '.join(change.model_fields)}"})


def validated(model: type[Model], fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Invalid(field_errors(error)) from None
