"""Hooks for tests, the recipes of the manual, and each sender's way of proving itself."""

import base64
import hmac
import json
import re
import time
from datetime import UTC, datetime
from email.utils import formatdate
from pathlib import Path

from google.auth import crypt, jwt
from standardwebhooks import Webhook

from tests.support.certificates import self_signed
from tests.support.receiver import Receiver

SECRET = "whsec_" + base64.b64encode(b"the secret of the tests' hooks").decode()
TEMPLATE = {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "6h"}
HOOK = {
    "name": "train",
    "key": "run",
    "provision_when": "status == 'started'",
    "teardown_when": "status == 'finished'",
}
GOOGLE = {"service_account": "push@my-lab.iam.gserviceaccount.com", "audience": "https://yard.example/hook"}
MANUAL = (Path(__file__).parents[2] / "docs/hooks.md").read_text()
RECIPES = {
    title: (json.loads(hook), [json.loads(line) for line in payloads.splitlines()])
    for title, hook, payloads in re.findall(
        r"### (.*?)\n.*?```json\n(.*?)```\n```jsonl\n(.*?)```", MANUAL, re.S
    )
}


def whole(hook):
    """With a template and the tests' secret."""
    return {"template": TEMPLATE} | ({} if hook.get("sender") == "google" else {"secret": SECRET}) | hook


class Hooked:
    """A saved hook, and a sender that calls it."""

    def __init__(self, api, base=HOOK, **fields):
        self.api, self.hook = api, whole(base | fields)
        saved = api.post("/hooks", self.hook)
        assert saved.status_code == 201, saved.text
        self.path = f"/hooks/{self.hook['name']}"

    def post(self, body, headers=None, secret=SECRET):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = proof(self.hook, body, secret) if headers is None else headers
        return self.api.app.test_client().post(self.path, data=body, headers=headers)

    def send(self, body, headers=None):
        reply = self.post(body, headers)
        assert reply.status_code == 200, reply.text
        return reply.json

    def start(self, run=1, **more):
        return self.send({"run": run, "status": "started", **more})

    def finish(self, run=1):
        return self.send({"run": run, "status": "finished"})

    def deliveries(self, **query):
        return self.api.items(f"{self.path}/deliveries", **query)[::-1]


def proof(hook, body, secret=SECRET):
    digest, now = hmac.digest(secret.encode(), body, "sha256"), int(time.time())
    match hook.get("sender", "token"):
        case "token":
            return {"Authorization": f"Bearer {secret}"}
        case "standard":
            return standard_proof(body, secret)
        case "github":
            return {"X-Hub-Signature-256": f"sha256={digest.hex()}", "X-GitHub-Delivery": "d1"}
        case "gitlab":
            return {"X-Gitlab-Token": secret}
        case "mlflow":
            signature = base64.b64encode(hmac.digest(secret.encode(), b"d1.%d." % now + body, "sha256"))
            proved = {"X-MLflow-Delivery-Id": "d1", "X-MLflow-Timestamp": str(now)}
            return proved | {"X-MLflow-Signature": f"v1,{signature.decode()}"}
        case "wandb":
            return {"X-Wandb-Signature": base64.b64encode(digest).decode()}
        case "huggingface":
            return {"X-Webhook-Secret": secret}
        case "google":
            key = "google" if secret == SECRET else "impostor"
            return google_proof(hook, key) | {"X-CloudScheduler-ScheduleTime": "2030-01-07T02:00:00Z"}


def standard_proof(body, secret=SECRET, at=None):
    at = at or datetime.now(UTC)
    signature = Webhook(secret).sign("msg_1", at, body)
    return {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": signature,
    }


_SIGNERS = {}


def google_proof(hook, key="google", **changed):
    now = int(time.time())
    claims = {"iss": "https://accounts.google.com", "aud": hook["audience"], "iat": now, "exp": now + 3600}
    claims |= {"email": hook["service_account"], "email_verified": True} | changed
    if key not in _SIGNERS:
        _SIGNERS[key] = crypt.RSASigner.from_string(self_signed(key)[0], "key-1")
    return {"Authorization": f"Bearer {jwt.encode(_SIGNERS[key], claims).decode()}"}


def google_keys():
    """Serves our key as Google serves its own."""

    def answer(_):
        headers = {"Cache-Control": "public, max-age=3600", "Date": formatdate(usegmt=True)}
        return 200, headers, json.dumps({"key-1": self_signed("google")[1]}).encode()

    return Receiver(answer)
