import base64
import hmac
import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from tests.support.hooks import GOOGLE, MANUAL, RECIPES, SECRET, Hooked, google_proof, proof, standard_proof
from tpuyard.models.hooks import Sender

OTHER_SECRET = "whsec_" + base64.b64encode(b"somebody else's").decode()
STARTED = b'{"run": 1, "status": "started"}'


def recipe(api, title):
    hook, payloads = RECIPES[title]
    return Hooked(api, hook), *payloads


def test_every_sender_has_a_recipe():
    assert {hook.get("sender", "token") for hook, _ in RECIPES.values()} == set(Sender)
    assert len(RECIPES) == MANUAL.count("\n### ")


@pytest.mark.parametrize("title", RECIPES)
def test_the_recipe_works_with_the_senders_proof_and_no_other(api, title):
    hook, start, *end = recipe(api, title)
    junk = dict.fromkeys(proof(hook.hook, b""), "Bearer é.é.é")

    refused = [hook.post(start, {}), hook.post(start, junk), hook.post(start, secret=OTHER_SECRET)]
    assert [reply.status_code for reply in refused] == [401] * 3
    assert hook.send({"zen": "A ping has no action.", "hook_id": 1})["outcome"] == "ignored"

    outcomes = [hook.send(payload)["outcome"] for payload in (start, start, *end)]
    assert outcomes == ["provisioned", "duplicate"] + ["torn_down"] * len(end)
    assert [tpu["state"] for tpu in api.items("/tpus")] == ["deleting" if end else "pending"]


@pytest.mark.parametrize("sender", ["standard", "github", "mlflow", "wandb"])
def test_a_signature_covers_the_body(api, sender):
    hook = Hooked(api, sender=sender, filter="run")
    assert hook.post(STARTED.replace(b"1", b"2"), proof(hook.hook, STARTED)).status_code == 401


def test_an_old_signature_is_refused(api):
    stale = standard_proof(STARTED, at=datetime.now(UTC) - timedelta(minutes=6))
    assert "too old" in Hooked(api, sender="standard").post(STARTED, stale).json["detail"]


def test_the_hook_chooses_the_proof_not_the_caller(api):
    hook = Hooked(api, sender="github", filter="run")
    assert hook.post(STARTED, {"Authorization": f"Bearer {SECRET}"} | api.headers).status_code == 401


def test_gitlab_and_wandb_have_other_proofs_too(api):
    gitlab, wandb = (Hooked(api, name=name, sender=name, filter="run") for name in ("gitlab", "wandb"))
    in_hex = hmac.digest(SECRET.encode(), STARTED, "sha256").hex()
    assert gitlab.send(STARTED, standard_proof(STARTED))["outcome"] == "provisioned"
    assert wandb.send(STARTED, {"X-Wandb-Signature": in_hex})["outcome"] == "provisioned"
    assert wandb.send(STARTED, {"Authorization": f"bearer {SECRET}"})["outcome"] == "duplicate"


def test_a_secret_may_be_in_any_script(api):
    hook = Hooked(api, sender="gitlab", filter="run", secret="пароль")
    assert hook.post(STARTED, {"X-Gitlab-Token": "пароль".encode().decode("latin-1")}).status_code == 200
    assert hook.post(STARTED, standard_proof(STARTED)).status_code == 401


def test_github_starts_nothing_for_a_fork_or_another_workflow(api):
    hook, start, _ = recipe(api, "GitHub")
    for change in ({"head_repository": {"id": 6}}, {"head_repository": None}, {"path": "lint.yml"}):
        assert hook.send(start | {"workflow_run": start["workflow_run"] | change})["outcome"] == "ignored"


def test_a_github_rerun_gets_its_own_tpu_also_as_a_form(api):
    hook, start, end = recipe(api, "GitHub")
    hook.send(start)
    hook.send(end)
    rerun = start | {"action": "in_progress", "workflow_run": start["workflow_run"] | {"run_attempt": 2}}
    answer = hook.send(urlencode({"payload": json.dumps(rerun)}).encode())
    assert (answer["outcome"], answer["key"]) == ("provisioned", "7/2")


def test_google_tokens_must_be_for_this_account_and_audience(api, keys):
    hook = Hooked(api, sender="google", **GOOGLE)
    strangers = [{"email": "x@other.iam.gserviceaccount.com"}, {"email_verified": False}]
    for claims in [*strangers, {"aud": "https://other.example"}, {"iss": "https://other.example"}]:
        assert hook.post(STARTED, google_proof(GOOGLE, **claims)).status_code == 401
    assert keys.seen == []
    assert hook.post(STARTED, google_proof(GOOGLE, exp=time.time() - 120)).status_code == 401

    assert [hook.start(run)["outcome"] for run in (1, 2)] == ["provisioned"] * 2
    assert len(keys.seen) == 1


def test_a_google_token_without_a_signature_is_refused(api):
    hook = Hooked(api, sender="google", **GOOGLE)
    claims = google_proof(GOOGLE)["Authorization"].split(".")[1]
    for head in (b'{"alg": "none"}', b'{"alg": []}', b'{"alg": "RS256", "kid": {"a": 1}}', b"[]"):
        token = f"{base64.urlsafe_b64encode(head).decode()}.{claims}."
        assert hook.post(STARTED, {"Authorization": f"Bearer {token}"}).status_code == 401


def test_without_googles_keys_nothing_is_verified(api, keys):
    keys.answer = lambda _: 500
    reply = Hooked(api, sender="google", **GOOGLE).post(STARTED)
    assert (reply.status_code, reply.json["detail"]) == (401, "Google's public keys could not be fetched.")


def test_a_pubsub_envelope_is_opened(api):
    hook = Hooked(api, sender="google", fields={"labels.team": "header('Team')"}, **GOOGLE)
    message = {"messageId": "42", "data": base64.b64encode(STARTED).decode(), "attributes": {"Team": "nlp"}}

    answer = hook.send({"message": message, "subscription": "projects/p/subscriptions/s"})

    assert answer["tpu"]["request"]["labels"] == {"team": "nlp"}
    assert hook.deliveries()[0]["sender_id"] == "42"
