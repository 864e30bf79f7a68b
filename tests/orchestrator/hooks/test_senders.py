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


def pipeline(status, *jobs, source="push", **more):
    attributes = {"id": 31, "ref": "main", "status": status, "source": source}
    return {
        "object_kind": "pipeline",
        "object_attributes": attributes,
        "builds": [{"id": id} for id in jobs],
    } | more


def test_a_gitlab_retry_gets_a_tpu_and_a_redelivery_changes_nothing(api):
    hook, *_ = recipe(api, "GitLab")
    first = [pipeline("running", 1, 2), pipeline("failed", 1, 2)]
    retry = pipeline("running", 1, 3)

    outcomes = [hook.send(payload)["outcome"] for payload in (*first, *first, retry, retry, *first)]

    assert outcomes == ["provisioned", "torn_down", *["duplicate"] * 2, "provisioned", *["duplicate"] * 3]
    assert sorted(tpu["state"] for tpu in api.items("/tpus")) == ["deleting", "pending"]
    assert hook.send(pipeline("success", 1, 3))["outcome"] == "torn_down"
    assert {tpu["state"] for tpu in api.items("/tpus")} == {"deleting"}


def test_a_job_retried_while_its_pipeline_runs_keeps_the_one_tpu(api):
    hook, *_ = recipe(api, "GitLab")
    sent = [pipeline("running", 1), pipeline("running", 2), pipeline("success", 3), pipeline("running", 3)]
    assert [hook.send(each)["outcome"] for each in sent] == [
        "provisioned",
        "duplicate",
        "torn_down",
        "duplicate",
    ]


def test_a_gitlab_retry_that_overtakes_the_failure_keeps_its_tpu(api):
    hook, *_ = recipe(api, "GitLab")
    for payload in (pipeline("running", 1), pipeline("running", 2), pipeline("failed", 1)):
        hook.send(payload)
    assert [tpu["state"] for tpu in api.items("/tpus")] == ["pending"]


def test_gitlab_starts_nothing_for_a_child_pipeline_or_a_fork(api):
    def merging(source_project):
        return pipeline(
            "running", merge_request={"source_project_id": source_project, "target_project_id": 5}
        )

    hook, *_ = recipe(api, "GitLab")
    for payload in (pipeline("running", source="parent_pipeline"), merging(6), merging(None)):
        assert hook.send(payload)["outcome"] == "ignored"
    assert hook.send(merging(5))["outcome"] == "provisioned"


def test_a_generated_secret_serves_as_a_gitlab_signing_token(api):
    hook, start, _ = recipe(api, "GitLab")
    secret, body = api.post(f"{hook.path}/rotate").json["secret"], json.dumps(start).encode()
    assert len(base64.b64decode(secret.removeprefix("whsec_"))) == 32
    assert hook.send(body, standard_proof(body, secret))["outcome"] == "provisioned"


def test_hugging_face_gives_a_tpu_to_the_commit_that_was_pushed_to_any_branch(api):
    hook, push = recipe(api, "Hugging Face")

    def send(*refs):
        answer = hook.send(push | {"updatedRefs": [{"ref": ref, "newSha": sha} for ref, sha in refs]})
        return answer["outcome"], answer["key"]

    assert send(("refs/heads/main", "c3f1")) == ("provisioned", "lab/corpus/c3f1")
    assert send(("refs/tags/v1", "aaaa"), ("refs/heads/dev", "77ab")) == ("provisioned", "lab/corpus/77ab")
    for ref in (("refs/pr/3", "bbbb"), ("refs/tags/v2", "cccc"), ("refs/heads/dev", None)):
        assert send(ref) == ("ignored", None)


@pytest.mark.parametrize(
    ("sender", "parameter", "status"),
    [("token", "access_token", 200), ("huggingface", "secret", 200), ("gitlab", "access_token", 401)],
)
def test_the_secret_may_be_in_the_query_where_the_sender_puts_it_there(api, sender, parameter, status):
    secret = "a+b/é="
    hook = Hooked(api, sender=sender, filter="run", secret=secret)

    def post(query):
        return api.app.test_client().post(hook.path, query_string=query, data=STARTED)

    assert [post(query).status_code for query in ({parameter: "wrong"}, {parameter: ""})] == [401, 401]
    encoded, pasted = post({parameter: secret}), post(f"{parameter}=a+b/%C3%A9=")
    assert encoded.status_code == pasted.status_code == status
    assert "private" in encoded.headers["Cache-Control"]
    assert "a+b" not in str(hook.deliveries())
