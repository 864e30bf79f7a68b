"""A request and each of its alternatives, as whole requests."""

from typing import Any, NamedTuple

from orchestrator.backends import kinds
from orchestrator.lifecycle.create import max_wait
from orchestrator.model.errors import Invalid, validated
from tpuyard.models.fields import format_duration, parse_duration
from tpuyard.models.request import FLEX_START, Alternative, TpuRequest


class Variant(NamedTuple):
    request: TpuRequest
    path: str = ""
    """What goes before a field's name in an error: empty for the request itself."""
    after_seconds: float = 0


def variants_of(request: TpuRequest) -> list[Variant]:
    """In order of preference."""
    found = [Variant(request)]
    for index, alternative in enumerate(request.alternatives):
        path = f"alternatives.{index}."
        try:
            found.append(_variant(request, alternative, path))
        except Invalid as invalid:
            raise invalid.under(path) from None
    return found


def _variant(request: TpuRequest, alternative: Alternative, path: str) -> Variant:
    changes = alternative.model_dump(exclude={"after"})
    whole = validated(TpuRequest, _inherited(request, changes) | changes)
    if changes.get("queued") is False and whole.queued:
        raise Invalid({"queued": "cannot be false with several slices, a reservation or flex_start"})
    if not whole.tensorflow_version:
        whole.runtime_version = whole.runtime_version or kinds.default_runtime(whole)
    whole.project = whole.project or request.project
    after = parse_duration(alternative.after or "0s")
    if after >= max_wait(request):
        raise Invalid({"after": f"would never come, since max_wait is {format_duration(max_wait(request))}"})
    return Variant(whole, path, after.total_seconds())


def _inherited(request: TpuRequest, changes: dict[str, Any]) -> dict[str, Any]:
    """The request's fields, less those that followed from a field that the alternative changes."""
    fields = request.model_dump(exclude={"alternatives"})
    if request.runtime_version == kinds.default_runtime(request):
        fields["runtime_version"] = None
    if changes.get("provisioning_model", request.provisioning_model) != request.provisioning_model:
        if request.reservation or request.provisioning_model == FLEX_START:
            fields["queued"] = None
        fields["reservation"] = None
    return fields
