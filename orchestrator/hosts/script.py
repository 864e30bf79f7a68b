"""The startup script that a TPU's hosts get."""

from tpuyard.models.request import TpuRequest


def startup_script(request: TpuRequest) -> str | None:
    return request.startup_script
