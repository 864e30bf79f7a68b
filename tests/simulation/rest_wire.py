"""REST calls take the same way through the `Wire` as gRPC calls, and so meet the same faults and checks."""

from dataclasses import replace

from emulator import routes
from emulator.compute.call import GROUPS, POLICIES, TEMPLATES
from emulator.compute.methods import METHODS
from emulator.errors import ApiError, known
from emulator.inprocess import InProcessAdapter
from tests.simulation.wire import Asked

CODES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}
CODES |= {409: "ALREADY_EXISTS", 412: "FAILED_PRECONDITION", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED"}


class RestWire(InProcessAdapter):
    def __init__(self, simulation):
        super().__init__(simulation.cloud)
        self.simulation, self._pages = simulation, {}
        self._names = {}  # by collection and id, of all that a reply has shown

    def exchange(self, http, timeout):
        if "/queues/" in http.path:
            return self.simulation.backstop.carry(routes.match(http)[0].args[0], http, timeout)
        simulation, asked, answers = self.simulation, self._asked(http), []

        def wait(delay):
            simulation.loop.sleep(min(delay, timeout))
            if delay >= timeout:
                raise known("timeout")

        def send():
            answers.append(routes.respond(simulation.cloud, replace(http, wait=wait)))
            status, reply = answers[0]
            if status != 200:
                error = reply["error"]
                raise ApiError(error.get("status") or CODES.get(status, "INTERNAL"), error["message"])
            for item in reply.get("items", [reply]):
                if "id" in item:
                    self._names[item["selfLink"].split("/")[-2], item["id"]] = item["name"]
            return self._distorted(http, asked, reply), _operation(reply)

        try:
            return 200, simulation.wire.carry(asked, timeout, send)
        except ApiError as error:
            return answers[0] if answers else routes.refusal(error)

    def _asked(self, http):
        handler, parts = routes.match(http)
        if not http.path.startswith("/compute/"):  # flex-start
            endpoint, id = handler.args[0], parts.get("id") or http.query["queuedResourceId"]
            name = f"projects/{parts['project']}/locations/{parts['zone']}/queuedResources/{id}"
            labels = http.body and http.body["tpu"]["nodeSpec"][0]["node"]["labels"]
            # A get here only asks for the run's end, and no step depends on it.
            return Asked(
                endpoint.rpc.method,
                name,
                bool(http.body),
                labels=labels,
                by_rest=True,
                optional=not http.body,
            )
        method = handler.args[0]
        collection, id = METHODS[method].collection, parts.get("id") or http.body.get("name", "")
        uid = id if http.verb == "DELETE" and id.isdecimal() else ""
        id = self._names[collection, uid] if uid else id
        name = "/".join([*http.path.split("/")[3:7], collection, id]).rstrip("/")
        if collection in (TEMPLATES, POLICIES) and id:  # a part's calls count as its group's
            name = next(
                (each for each in self.simulation.ownership.named_by if each.endswith(f"/{GROUPS}/{id}")),
                name,
            )
        return Asked(method, name, METHODS[method].has_operation, by_rest=True, uid=uid)

    def _distorted(self, http, asked, page):
        """A zone's list may be an old one, or silently lack an item."""
        faults, key = self.simulation.faults, (http.path, *http.query.items())
        if asked.method not in ("ListInstances", "ListGroups") or http.query.get("filter", "").startswith(
            "name"
        ):
            return page
        if key in self._pages and faults.strikes("stale lists"):
            return self._pages[key]
        self._pages[key], items = page, page.get("items")
        if items and faults.strikes("partial lists"):
            omitted = self.simulation.random.choice(items)
            return page | {"items": [each for each in items if each is not omitted]}
        return page


def _operation(reply):
    """Its name and the words of its failure, if the reply is an operation."""
    if reply.get("kind") == "compute#operation":
        errors = reply.get("error", {}).get("errors", [{}])
        return reply["selfLink"].partition("/compute/v1/")[2], errors[0].get("message")
    if "/operations/" in reply.get("name", ""):
        return reply["name"], reply.get("error", {}).get("message")
    return None
