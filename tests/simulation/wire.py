"""Between Google's client and the emulator, faults strike each call and the checks see it."""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from google.longrunning.operations_pb2 import Operation
from greenlet import getcurrent

from emulator.errors import ApiError, known
from emulator.rpcs import BY_PATH
from tests.simulation.truth import short, zone_of

REFUSALS = (
    "ALREADY_EXISTS", "INVALID_ARGUMENT", "FAILED_PRECONDITION", "NOT_FOUND", "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED", "UNAUTHENTICATED",
)  # fmt: skip
BARRED = ("PERMISSION_DENIED", "UNIMPLEMENTED")
# The tasks whose calls are for a whole zone, an admin or the record, and not for the TPU that has the name.
NO_TPUS_OWN = ("observe", "sweep_zone", "close_opera", "adopt", "mark_releas")
A_MOMENT = 2  # seconds, in which a process that is left alone stores an answer

_WAITING = "SELECT tpu_id FROM waits WHERE kind = 'capacity' AND zone = ?"

GETS = ("GetNode", "GetQueuedResource", "GetInstance", "GetGroup")


class Asked(NamedTuple):
    """What a call asks, whichever way it travels."""

    method: str
    name: str
    changes: bool
    version: str = ""  # of the TPU API's gRPC service
    labels: dict | None = None  # of a create
    by_rest: bool = False
    optional: bool = False
    uid: str = ""  # of a delete that gives this in place of the name


@dataclass
class Call:
    simulation: object
    process: object
    method: str
    began: float
    ended: float = float("inf")
    is_doubtful: bool = False

    def is_over(self):
        return self.ended + A_MOMENT < self.simulation.now

    def was_heard(self):
        """Whether its process has had every chance to store the answer."""
        since = self.began - self.simulation.ownership.lease
        return self.is_over() and not self.process.was_upset(since, self.ended + A_MOMENT)


class Wire:
    def __init__(self, simulation):
        self.simulation, self.ownership, self.faults = simulation, simulation.ownership, simulation.faults
        self.read_at = defaultdict(float)  # by zone
        self.operations_failed_at = defaultdict(float)  # to be listed, by zone
        self._targets, self._starters = {}, {}  # of operations: a resource's name, and an attempt's id

    def call(self, path, payload, timeout, send):
        """One of gRPC."""
        endpoint = BY_PATH[path]
        request, method = endpoint.request_class.FromString(payload), endpoint.rpc.method
        labels = _labels(request) if method.startswith("Create") else None
        asked = Asked(
            method,
            _subject(endpoint, request),
            bool(endpoint.rpc.operation),
            endpoint.service_version,
            labels,
        )

        def exchange():
            reply = send()
            if method in ("ListNodes", "ListQueuedResources"):
                return self.faults.distort_page(endpoint, payload, reply), None
            if asked.changes or method == "GetOperation":
                operation = Operation.FromString(reply)
                return reply, (operation.name, operation.error.message)
            return reply, None

        return self.carry(asked, timeout, exchange)

    def carry(self, asked, timeout, send):
        """`send` gives the reply and, if that is an operation, its name and the words of its failure."""
        simulation, method, name = self.simulation, asked.method, asked.name
        intended_at, get = simulation.acting_on, self.ownership.last_get(name)
        call = self.begin(method)
        if not method.startswith("List"):
            simulation.count(name)
        case = None
        try:
            if delay := self.faults.delay():
                simulation.loop.sleep(min(delay, timeout))
                if delay >= timeout:
                    raise known("timeout")
            self.ownership.look()
            case = self.faults.before_call(asked)
            if method.startswith("Create"):
                self._note_labels(name, asked.labels)
            elif asked.uid:
                self.ownership.before_delete_by_id(method, name, asked.uid)
            elif asked.changes:
                self.ownership.before_change(method, name, intended_at, get)
            reply, operation = send()
        except ApiError as error:
            simulation.note(f"{method} {short(name)}: {error.code}")
            self.ownership.look()
            self._failed(call, asked, error, case)
            self.hand_back(call)
            raise
        self.ownership.look()
        if not method.startswith("List"):
            simulation.note(f"{method} {short(self._targets.get(name, name))}")
        self._answered(call, asked, operation)
        self.hand_back(call)
        return reply

    def begin(self, method):
        call = Call(self.simulation, getcurrent().process, method, self.simulation.now)
        for earlier in getcurrent().failed_reads:  # a step that goes on after one cannot have stored it yet
            earlier.ended = call.ended
        self.simulation.boundary(f"before {method}")
        return call

    def hand_back(self, call):
        for each in (call, *getcurrent().failed_reads):
            each.ended = self.simulation.now
        self.simulation.boundary(f"after {call.method}")
        self.simulation.acting_on = call.ended

    def _note_labels(self, name, labels):
        if maker := self.ownership.maker_of.get(name):
            self.ownership.creates[maker].labels = labels

    def _answered(self, call, asked, operation):
        name = asked.name
        if call.method in GETS and not asked.optional:
            self.ownership.after_get(name)
        if call.method in (*GETS, "ListNodes", "ListInstances"):
            self.read_at[zone_of(name)] = self.simulation.now
        if operation:
            operation_name, failure = operation
            self._targets.setdefault(operation_name, name)
            starter = self._starters.setdefault(operation_name, self._caller(name))
            if failure:
                self._owe(call, starter, failure)

    def _failed(self, call, asked, error, case):
        if asked.optional:
            return
        method, name, ownership = call.method, asked.name, self.ownership
        maker = ownership.maker_of.get(target := self._targets.get(name, name))
        case = case or _case_of(error)
        for tpu_id in self._served_by(method, target):
            self.simulation.truth.stories[tpu_id].met.add(case)
        if method == "ListOperations":
            self.operations_failed_at[zone_of(name)] = self.simulation.now
        if method.startswith("Create") and maker and error.code in REFUSALS:
            ownership.creates[maker].refusals.append(call)
        if error.code == "NOT_FOUND" and not method.startswith("Create"):  # an answer, and no failure
            if method in GETS:
                ownership.after_get(name)
        elif error.code != "ALREADY_EXISTS":  # which tells a repeat that the first has landed
            if asked.version == "v2alpha1" and not asked.changes and error.code in BARRED:
                return  # v2 is asked in its place
            if maker and method.startswith(("Create", "Wait")):
                story = self.simulation.truth.stories[ownership.attempts[maker]["tpu_id"]]
                story.errors.add((zone_of(target), case))
            if method in GETS:
                getcurrent().failed_reads.append(call)
            self._owe(call, self._caller(target), error.message)

    def _served_by(self, method, name):
        """The ids of the TPUs on whose behalf a call is made. An observer's and a probe's serve several."""
        attempts, zone = self.ownership.attempts, zone_of(name)
        if getcurrent().label.startswith("observe"):
            return [
                each["tpu_id"]
                for each in attempts.values()
                if (each["zone"], each["phase"]) == (zone, "wanted")
            ]
        waiting = self.simulation.database.rows(_WAITING, zone) if method.startswith("Create") else []
        return [each["tpu_id"] for each in (attempts.get(self._caller(name)), *waiting) if each]

    def _caller(self, name):
        return None if getcurrent().label.startswith(NO_TPUS_OWN) else self.ownership.named_by.get(name)

    def _owe(self, call, attempt_id, message):
        attempt = self.ownership.attempts.get(attempt_id)
        if attempt and attempt["phase"] != "closed":
            tpu = self.simulation.promises.tpus[attempt["tpu_id"]]
            self.simulation.explanations.owe(tpu, call, message)


def _case_of(error):
    """Of one that was not scripted to fail."""
    if error.message.startswith("Quota limit"):
        return "quota"
    return {"UNAVAILABLE": "unavailable", "DEADLINE_EXCEEDED": "timeout"}.get(error.code)


def _labels(request):
    node = request.node if hasattr(request, "node") else request.queued_resource.tpu.node_spec[0].node
    return dict(node.labels)


def _subject(endpoint, request):
    name = attrgetter(endpoint.name_field)(request)
    if endpoint.rpc.method == "CreateNode":
        return f"{name}/nodes/{request.node_id}"
    if endpoint.rpc.method == "CreateQueuedResource":
        return f"{name}/queuedResources/{request.queued_resource_id}"
    return name
