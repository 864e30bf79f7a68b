"""The contract of `Backend`, on each kind of resource, through Google's client and the emulator."""

from datetime import timedelta

import pytest

from orchestrator.backends import kinds
from orchestrator.backends.protocol import Watched
from orchestrator.lifecycle.attempts import new_address
from orchestrator.model.failure import OUTAGES, Cause, CloudError
from orchestrator.model.resource import Condition, Edit, last_part
from orchestrator.tpus.unit_of_work import unit_of_work

# The fields of a request that is served by each kind. A new kind needs its line here, and nothing else.
REQUESTS = {
    kinds.NODE: {"queued": False},
    kinds.QUEUED_RESOURCE: {"queued": True},
    kinds.V1_NODE: {"tensorflow_version": "2.8.0", "accelerator_type": "v3-8", "zones": ["us-central1-b"]},
    kinds.INSTANCE: {"api": "compute"},
    kinds.GROUP: {"api": "compute", "accelerator_type": "v6e-16"},
}
LABELS = {"team": "speech"}


def kinds_that_can(action):
    return pytest.mark.parametrize("kind", [kind for kind in kinds.KINDS if not kinds.obstacle(action, kind)])


class Subject:
    """One address and its backend. The service never runs, so every call is the test's own."""

    def __init__(self, lab, kind):
        tpu_id = lab.ask(**REQUESTS[kind]).id
        with unit_of_work(lab.context) as tx:
            snapshot = tx.lock(tpu_id)
        candidate = snapshot.tpu.candidates[0]
        self.address = new_address(snapshot, candidate)
        self.request = candidate.applied_to(snapshot.tpu.request)
        self.clock, self.backend = lab.clock, lab.context.backends[kinds.KINDS[kind].api]
        self.place = self.address.project, self.address.zone
        assert self.address.kind == kind

    def create(self):
        return self.backend.create(self.address, self.request, LABELS, timedelta(minutes=1))

    def delete(self):
        """A second delete takes what held the resource together, if the first has left that."""
        assert not self.finish(self.backend.delete(self.address, self.get(), 0, str(self.clock()))).failure
        if (left := self.get()) and not left.uid:
            assert not self.finish(self.backend.delete(self.address, left, 0, str(self.clock()))).failure

    def get(self):
        return self.backend.get(self.address).resource

    def finish(self, operation):
        self.clock.now += timedelta(minutes=5)
        status = self.backend.operation(operation.name)
        assert status.done
        return status

    def build(self):
        assert not self.finish(self.create()).failure
        return self.get()

    def changes(self, digest, due=True):
        return self.backend.observe(*self.place, [Watched(self.address, digest, due)]).changes


@pytest.fixture(params=kinds.KINDS)
def kind(request):
    return request.param


@pytest.fixture
def it(lab, kind):
    return Subject(lab, kind)


def test_a_create_returns_at_once_and_its_resource_becomes_ready(it):
    it.backend.validate(it.request)
    assert it.get() is None
    operation = it.create()
    early = it.get()
    assert not operation.done
    assert early.condition == Condition.BUSY or early.condition.is_waiting

    status, ready = it.finish(operation), it.get()
    assert (ready.condition, ready.billed_nodes, ready.failure) == (Condition.READY, 1, None)
    assert (ready.accelerator_type, ready.provisioning_model) == (it.request.accelerator_type, "on_demand")
    assert LABELS.items() <= ready.labels.items()
    assert tuple(last_part(node.name) for node in ready.nodes) == it.address.node_names
    assert ready.uid and ready.created_at == early.created_at
    assert status.failure is None and status.made in (ready.uid, None)
    assert list(it.backend.operations([operation.name])) == [status]


def test_a_repeated_create_makes_no_second_resource(it):
    first = it.build()
    try:
        it.create()
    except CloudError as error:
        assert error.failure.cause == Cause.NAME_TAKEN
    assert (it.get().uid, len(it.backend.list_zone(*it.place))) == (first.uid, 1)


def test_a_create_whose_reply_is_lost_has_an_unknown_outcome(lab, it):
    lab.cloud.inject("drop_reply")
    with pytest.raises(CloudError) as raised:
        it.create()
    assert raised.value.failure.unknown_outcome and it.get()


def test_without_capacity_it_waits_in_the_queue_or_fails_as_a_stockout(lab, it, kind):
    lab.cloud.stock_out()
    operation = it.create()
    lab.clock.now += timedelta(seconds=30)
    if kinds.KINDS[kind].queued:
        assert (it.get().condition, it.get().billed_nodes) == (Condition.QUEUED, 0)
    else:
        assert (it.finish(operation).failure.cause, it.get()) == (Cause.STOCKOUT, None)


def test_a_delete_leaves_nothing_but_a_record(lab, it):
    since = it.build().created_at
    assert not it.backend.was_deleted(it.address, since)
    it.delete()
    assert (it.get(), it.backend.list_zone(*it.place), lab.hardware()) == (None, [], [])
    assert it.backend.was_deleted(it.address, since)
    assert not it.backend.was_deleted(it.address, lab.clock.now)


def test_observing_tells_of_each_change_once(lab, it):
    it.create()
    digest = it.changes(None)[it.address].digest
    assert it.changes(digest) == {}

    lab.clock.now += timedelta(minutes=5)
    calls = lab.cloud.calls()
    assert (it.changes(digest, due=False), lab.cloud.calls()) == ({}, calls)
    ready = it.changes(digest)[it.address]
    got = it.backend.get(it.address)
    assert (ready.resource, ready.digest) == (got.resource, got.digest)
    assert ready.resource.condition == Condition.READY

    it.delete()
    assert it.changes(ready.digest)[it.address].resource is None


def test_it_is_listed_and_found_by_its_full_name(it):
    ready, path = it.build(), kinds.path(it.address)
    [listed] = it.backend.list_zone(*it.place)
    found, fields = it.backend.find(path)
    for each in (listed, found):  # v1 gives a node no id, so only its birth is the same in every reply
        assert (kinds.path(each.address), each.resource.created_at) == (path, ready.created_at)
    assert fields["labels"] == LABELS
    assert it.backend.find(f"{path}-other") is None
    assert it.address.zone in it.backend.zones(it.address.project)


def test_what_google_takes_back_is_lost_and_nobodys_delete(lab, it):
    ready = it.build()
    lab.cloud.preempt(ready.nodes[0].name)
    lab.clock.now += timedelta(minutes=5)
    assert it.get().condition.is_lost and not it.get().deleted_outside
    assert not it.backend.was_deleted(it.address, ready.created_at)


def test_a_read_that_fails_is_never_taken_for_nothing(lab, it):
    operation = it.create()
    it.backend.check_zone(*it.place)
    lab.cloud.inject("fail", times=None, code="UNAUTHENTICATED")
    for read in (
        it.get,
        lambda: it.changes(None),
        lambda: it.backend.list_zone(*it.place),
        lambda: it.backend.find(kinds.path(it.address)),
        lambda: it.backend.operation(operation.name),
        lambda: it.backend.was_deleted(it.address, lab.clock.now),
        lambda: it.backend.check_zone(*it.place),
    ):
        with pytest.raises(CloudError) as raised:
            read()
        assert raised.value.failure.cause in OUTAGES


@kinds_that_can("stop")
def test_it_stops_billing_and_starts_again(it):
    it.build()
    for action, condition, billed in [("stop", Condition.STOPPED, 0), ("start", Condition.READY, 1)]:
        assert not it.finish(it.backend.act(it.address, it.get(), action, {})).failure
        assert (it.get().condition, it.get().billed_nodes) == (condition, billed)


@kinds_that_can("update")
def test_an_update_keeps_others_labels_and_spares_another_node_of_that_name(it):
    [uid], [name] = it.build().node_uids, it.address.node_names
    edit = Edit(before={"labels": {}}, after={"labels": {"run": "7"}})
    with pytest.raises(CloudError) as raised:
        it.backend.update(it.address, name, "another", edit)
    assert raised.value.failure.cause == Cause.NOT_FOUND

    assert not it.finish(it.backend.update(it.address, name, uid, edit)).failure
    [found] = it.backend.list_zone(*it.place)
    assert it.backend.find(kinds.path(found.address))[1]["labels"] == LABELS | {"run": "7"}


@kinds_that_can("read-guest-attributes")
def test_guest_attributes_are_read_by_namespace(lab, it):
    [node] = it.build().nodes
    lab.cloud.set_guest_attribute(node.name, "ours/exit", "0")
    lab.cloud.set_guest_attribute(node.name, "theirs/exit", "1")
    found = it.backend.guest_attributes(it.address, it.address.node_names[0], "ours")
    assert [(each.worker, each.key, each.value) for each in found] == [(0, "exit", "0")]
