"""The service without one of its safeguards, to show that the checks can fail."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import ANY, patch

from orchestrator.cloud.gateway import Gateway
from orchestrator.lifecycle import advance, attempts
from orchestrator.lifecycle.create import Create
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store import leases


def _intent():
    """A new attempt is stored with its create's answer, and not before the call."""
    intend, store_outcome = Create.intend, advance._store_outcome

    def forget(call, s):
        call.unsaved = call.attempt.sent_at is None
        intend(call, s)
        if call.unsaved:
            s.attempts.remove(call.attempt)

    def store_late(s, call, outcome):
        if getattr(call, "unsaved", False):
            s.attempts.append(call.attempt)
        store_outcome(s, call, outcome)

    return [patch.object(Create, "intend", forget), patch.object(advance, "_store_outcome", store_late)]


def _fencing():
    """A worker may store its answer however long it has slept."""
    return [patch.object(leases, "is_mine", lambda *_: True)]


def _confirming_read():
    """Whatever a list has shown counts as read by name."""
    return [patch.object(Snapshot, "fresh", property(lambda _: ANY, lambda *_: None))]


def _ownership():
    """Whatever has the attempt's name counts as ours."""
    return [patch.object(attempts, "is_ours", lambda *_: True)]


def _paging():
    """The first page counts as the whole list."""
    read_pages = Gateway._list

    def first_page(gateway, method, *args):
        def short_method(*request, **options):
            return SimpleNamespace(pages=[next(method(*request, **options).pages)])

        return read_pages(gateway, short_method, *args)

    return [patch.object(Gateway, "_list", first_page)]


class Safeguard(NamedTuple):
    patches: object
    against: tuple[str, ...]


SAFEGUARDS = {
    "intent": Safeguard(_intent, ("crashes",)),
    "fencing": Safeguard(_fencing, ("pauses", "swaps")),
    "confirming-read": Safeguard(_confirming_read, ("stale lists", "partial lists")),
    "ownership": Safeguard(_ownership, ("taken names", "swaps")),
    "paging": Safeguard(_paging, ("late creates", "taken names", "swaps")),
}


@contextmanager
def without(name):
    with ExitStack() as stack:
        for each in SAFEGUARDS[name].patches():
            stack.enter_context(each)
        yield
