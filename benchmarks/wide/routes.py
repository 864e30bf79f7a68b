"""The cases that arrive over HTTP: a method, a path and perhaps a body. `Scene` fills in the {blanks}."""

import json

from benchmarks.wide.scene import RULE
from tests.support.hooks import HOOK, TEMPLATE, whole
from tests.support.lab import ZONE
from tests.support.web import ADMIN_TOKEN

REQUEST = TEMPLATE | {"name": "{new}"}

TPU_FILTERS = [
    "",
    "all=true",
    "state=ready",
    "state=stopped",  # none
    "state=failed",
    "state=deleted",
    "owner=user-1",
    "owner=user-1&all=true",
    "owner=user-1&state=stopped",  # none
    "owner=user-49&state=deleted",  # none
    "owner=user-1&state=released",  # none
    "label=env=prod",
    "label=env=prod&all=true",
    "label=run=run-0",  # twenty that ended long ago
    "label=run=run-0&all=true",
    "label=run=run-0&state=deleted",
    "label=env=prod&label=run=run-0&all=true",
    "label=env=prod&owner=user-49&all=true",
    "label=env=prod&state=released",
]
JOB_FILTERS = ["", "tpu={live}", "kind=provision", "kind=reimage", "state=running", "state=failed"]
JOB_FILTERS += ["kind=teardown&state=failed", "tpu={live}&kind=provision&state=succeeded"]
AUDIT_FILTERS = ["", "actor=user-1", "actor=user-49", "type=tpu", "type=installation", "tpu={live}"]
AUDIT_FILTERS += ["actor=user-1&type=user", "actor=user-1&tpu={live}"]
SPEND_FILTERS = [
    "",
    "by=day",
    "by=month",
    "by=offer",
    "by=type",
    "by=owner,month",
    "by=label,offer&label=team",
    "by=label&label=team",
    "by=label&label=run",
    "owner=user-1",
    "since=2029-01-01",
]
CATALOGUE = ["accelerator-types", "runtime-versions", "tensorflow-versions", "reservations"]
CATALOGUE += ["accelerator-types/v6e-8", "runtime-versions/v2-alpha-tpuv6e", "tensorflow-versions/2.12.0"]


def gets(*paths):
    return [("GET", path) for path in paths]


def filtered(path, filters):
    return gets(*(f"{path}?{query}".rstrip("?") for query in filters))


API = [
    *filtered("/tpus", TPU_FILTERS),
    *filtered("/jobs", JOB_FILTERS),
    *filtered("/audit", AUDIT_FILTERS),
    *filtered("/spend", SPEND_FILTERS),
    *filtered("/hooks/token/deliveries", ["", "outcome=unverified"]),
    *gets("/tpus/{live}", "/tpus/n1-d", "/jobs/{job}", "/spend.csv", "/capacity", "/alarms", "/strays"),
    *gets("/budgets", "/tpus/-/summaries", "/tpus/{with_login}/ssh"),
    ("PATCH", "/me", {"ssh_keys": []}),
    *gets("/tpus/{live}/events", "/tpus/{live}/attempts", "/tpus/{live}/guest-attributes"),
    *gets("/me", "/users", "/users/user-1", "/tokens", "/tokens/{token}", "/defaults", "/callback-secret"),
    *gets("/offers", "/offers/{main_offer}", "/hooks", "/hooks/token"),
    *gets("/cleanup-rules", "/cleanup-rules/nightly", "/cleanup-rules/nightly/preview"),
    *gets("/accelerator-types"),
    *gets("/zones", f"/zones/{ZONE}", *(f"/zones/{ZONE}/{part}" for part in CATALOGUE)),
    *gets("/runs", "/runs?all=true", "/runs/{run}", "/runs/{run}/log", "/secrets"),
    ("POST", "/runs", REQUEST | {"command": "true"}),
    ("DELETE", "/runs/{run}"),
    ("PUT", "/secrets/TOKEN", {"value": "x"}),
    ("DELETE", "/secrets/{secret}"),
    ("POST", "/tpus", REQUEST),
    ("POST", "/tpus/-/plan", REQUEST),
    ("PATCH", "/tpus/{tpu}", {"labels": {"a": "b"}}),
    ("DELETE", "/tpus/{tpu}"),
    ("POST", "/tpus/{tpu}/extend", {"by": "1h"}),
    ("POST", "/tpus/{live}/heartbeat"),
    ("POST", "/tpus/{tpu}/release"),
    ("POST", "/tpus/{tpu}/stop"),
    ("POST", "/tpus/{tpu}/start"),
    ("POST", "/tpus/{queued}/reset"),
    ("POST", "/tpus/{v1}/reimage", {"tensorflow_version": "2.12.0"}),
    ("POST", "/tpus/{tpu}/perform-maintenance"),
    ("POST", "/tpus/{tpu}/simulate-maintenance"),
    ("POST", "/hooks", whole(HOOK | {"name": "{new}"})),
    ("PATCH", "/hooks/{hook}", {"enabled": False}),
    ("DELETE", "/hooks/{hook}"),
    ("POST", "/hooks/{hook}/rotate", {}),
    ("POST", "/hooks/token/try", {"payload": {"run": "{new}", "status": "started"}}),
    ("POST", "/cleanup-rules", RULE | {"name": "{new}"}),
    ("POST", "/cleanup-rules/-/preview", RULE | {"name": "rare", "match": {"labels": {"run": "run-0"}}}),
    ("PATCH", "/cleanup-rules/nightly", {"timezone": "UTC"}),
    ("DELETE", "/cleanup-rules/{rule}"),
    ("POST", "/cleanup-rules/{rule}/run"),
    ("POST", "/strays/adopt", {"name": "{stray}", "ttl": "1h"}),
    ("POST", "/strays/adopt-many", {"names": ["{stray}"], "ttl": "1h"}),
    ("POST", "/strays/remove-dead", {"name": "{dead}"}),
    ("POST", "/strays/sweep"),
    ("POST", "/service-identity"),
    ("POST", "/users", {"name": "{new}"}),
    ("PATCH", "/users/{user}", {"max_chips": 8}),
    ("DELETE", "/users/{user}"),
    ("POST", "/tokens", {"name": "{new}"}),
    ("PATCH", "/tokens/{token}", {"name": "{new}"}),
    ("DELETE", "/tokens/{token}"),
    ("POST", "/offers", {"project": "{new}"}),
    ("PATCH", "/offers/{main_offer}", {"price": 2}),
    ("PATCH", "/offers/{offer}", {"zone": "us-*"}),
    ("DELETE", "/offers/{offer}"),
    ("PUT", "/defaults", {}),
    ("PATCH", "/defaults", {}),
    ("GET", "/export"),
    ("POST", "/apply", {"users": [{"name": "{new}"}]}),
]

# By a member with a limit of their own, under the capped offer that covers the whole fleet, or a small one.
LIMITED = {
    "under the fleet's offer": REQUEST,
    "under a small offer": REQUEST | {"accelerator_type": "v6e-16"},
}

MONITORING = gets("/healthz", "/readyz", "/metrics", "/openapi.json")

PREVIEW = {"preview": ""}
FORMS = {
    "/tpus/new": {"name": "{new}", "accelerator_type": "v6e-8", "zones": ZONE, "ttl": "1h"},
    "/tpus/{tpu}/delete": {},
    "/tpus/{tpu}/extend": {"by": "1h"},
    "/tpus/{tpu}/release": {},
    "/tpus/{tpu}/edit": {"labels": "a=b"},
    "/tpus/{tpu}/actions/stop": {},
    "/runs/{run}/cancel": {},
    "/sweeps/{sweep}/cancel": {},
    "/secrets/set": {"name": "TOKEN", "value": "x"},
    "/secrets/{secret}/remove": {},
    "/defaults": {},
    "/notices": {"notify_url": ""},
    "/setup": {"file": "users: [name: {new}]"},
    "/webhooks/new": HOOK | {"name": "{new}", "template": json.dumps(TEMPLATE)},
    "/webhooks/{hook}/edit": HOOK | {"name": "", "template": json.dumps(TEMPLATE)},
    "/webhooks/token/try": {"payload": json.dumps({"run": 1, "status": "started"})},
    "/webhooks/{hook}/rotate": {},
    "/webhooks/{hook}/remove": {},
    "/offers/new": {"project": "{new}"},
    "/offers/{main_offer}/edit": {"max_chips": "1000000"},
    "/offers/{offer}/remove": {},
    "/cleanup-rules/new": {"name": "{new}", "cron": "0 0 * * *", "action": "stop", "match.owner": "user-1"}
    | PREVIEW,
    "/cleanup-rules/nightly/edit": {"cron": "0 0 * * *", "action": "stop", "match.labels": "env=prod"}
    | PREVIEW,
    "/cleanup-rules/{rule}/run": {},
    "/cleanup-rules/{rule}/remove": {},
    "/strays/adopt?name={stray}": {"ttl": "1h"},
    "/strays/adopt-many?zone={zone_of_strays}": {"ttl": "1h"},
    "/tokens/ssh-keys": {},
    "/tokens/new": {"name": "{new}"},
    "/tokens/{token}/revoke": {},
    "/users/new": {"name": "{new}"},
    "/users/{user}/edit": {"role": "viewer"},
    "/users/{user}/remove": {},
    "/users/{leaver}/move": {"owner": "admin"},
    "/strays/delete?name={dead}": {},
}
PAGES = [
    *filtered("/", ["", "state=all", "state=failed", "owner=user-1", "label=env=prod"]),
    *gets("/?state=all&label=run=run-0", "/tpus/{live}", "/tpus/new?again={live}"),
    *filtered("/audit", ["", "actor=user-49", "type=installation"]),
    *filtered("/spend", ["", "label=run", "since=2029-01-01"]),
    *gets("/runs", "/runs/{run}", "/sweeps/{sweep}", "/secrets"),
    *gets("/spend.csv", "/capacity", "/strays", "/offers", "/cleanup-rules", "/users", "/tokens"),
    *gets("/webhooks", "/webhooks/token/deliveries", "/setup/tpuyard.yaml", "/reference", "/sign-in", *FORMS),
    *(("POST", path, fields) for path, fields in FORMS.items()),
    *gets("/static/console.css", "/bootstrap/static/css/bootstrap.min.css"),
    ("POST", "/sign-in", {"token": ADMIN_TOKEN}),
    ("POST", "/strays/sweep", {}),
]

EXCUSED = dict.fromkeys(
    ["GET /sign-in/oidc", "GET /sign-in/oidc/callback"], "its time is the identity provider's"
)
