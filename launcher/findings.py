"""What `tpuyard doctor` reports."""

from typing import NamedTuple


class Finding(NamedTuple):
    verdict: str
    subject: str
    message: str
    remedy: str = ""


def fine(subject: str, message: str) -> Finding:
    return Finding("ok", subject, message)


def note(subject: str, message: str, remedy: str = "") -> Finding:
    return Finding("note", subject, message, remedy)


def failed(subject: str, message: str, remedy: str = "") -> Finding:
    return Finding("FAIL", subject, message, remedy)
