"""What each known sender sends."""

from collections.abc import Callable
from dataclasses import dataclass, field

from orchestrator.context import Context
from orchestrator.db.tables.hooks import HookRecord
from orchestrator.hooks.message import Message, Payload, plain, pubsub
from orchestrator.hooks.verifiers import BodySignature, GoogleToken, TimedSignature, Token, Verifier
from tpuyard.models.hooks import Sender


@dataclass(frozen=True)
class Dialect:
    verifiers: tuple[Verifier, ...]
    id_headers: tuple[str, ...] = ()
    read: Callable[[Message], Payload] = plain
    defaults: dict[str, str | list[str]] = field(default_factory=dict)
    requires: tuple[str, ...] = ()
    """The hook's fields that it needs, beside a key and a condition."""
    attempt: str | None = None
    """For a sender whose retries keep their run's key: an expression whose number grows with each retry."""
    hears_errors: bool = False
    """Whether a refusal gets an error status. Most senders would retry for days, or switch the hook off."""

    def verify(self, context: Context, hook: HookRecord, message: Message) -> None:
        """Checks the proof that the message offers. Of a sender's two proofs, either will do."""
        offered = (verifier for verifier in self.verifiers if message.header(verifier.header))
        next(offered, self.verifiers[0])(context, hook, message)


# `repo.headSha` is always main's. Only branches count, since anybody can open a pull request.
_PUSHED_COMMIT = "updatedRefs[?starts_with(ref, 'refs/heads/')].newSha | [0]"

SENDERS = {
    Sender.TOKEN: Dialect(
        (Token(parameter="access_token"),), id_headers=("idempotency-key", "ce-id"), hears_errors=True
    ),
    Sender.STANDARD: Dialect((TimedSignature(),), id_headers=("webhook-id",)),
    Sender.GITHUB: Dialect(
        (BodySignature("x-hub-signature-256"),),
        id_headers=("x-github-delivery",),
        requires=("filter",),
        defaults={
            "key": ["workflow_run.id", "workflow_run.run_attempt"],
            # A re-run sends no `requested`. A fork's head repository is another, or null once it is gone.
            "provision_when": "workflow_run && contains(['requested', 'in_progress'], action)"
            " && (workflow_run.head_repository.id == repository.id"
            " || !contains(keys(workflow_run), 'head_repository'))",
            "teardown_when": "workflow_run && action == 'completed'",
        },
    ),
    Sender.GITLAB: Dialect(
        (Token("x-gitlab-token"), TimedSignature()),
        id_headers=("idempotency-key", "webhook-id"),
        requires=("filter",),
        attempt="max(builds[].id)",  # a retry replaces a job with a new one
        defaults={
            "key": "object_attributes.id",
            # A child pipeline has its parent's ref, and a fork names its branches as it likes.
            "provision_when": "object_kind == 'pipeline'"
            " && contains(['pending', 'running'], object_attributes.status)"
            " && object_attributes.source != 'parent_pipeline'"
            " && merge_request.source_project_id == merge_request.target_project_id",
            "teardown_when": "object_kind == 'pipeline'"
            " && contains(['success', 'failed', 'canceled', 'skipped'], object_attributes.status)",
        },
    ),
    Sender.MLFLOW: Dialect(
        (TimedSignature("x-mlflow-signature", "x-mlflow-delivery-id", "x-mlflow-timestamp", False),),
        id_headers=("x-mlflow-delivery-id",),
        defaults={
            "key": ["data.name", "data.version"],
            "provision_when": "entity == 'model_version' && action == 'created'",
        },
    ),
    Sender.WANDB: Dialect((Token(), BodySignature("x-wandb-signature"))),
    Sender.HUGGINGFACE: Dialect(
        (Token("x-webhook-secret", parameter="secret"),),
        defaults={
            "key": ["repo.name", _PUSHED_COMMIT],
            "provision_when": f"event.scope == 'repo.content' && ({_PUSHED_COMMIT})",
        },
    ),
    Sender.GOOGLE: Dialect(
        (GoogleToken(),),
        id_headers=("x-goog-pubsub-message-id", "x-cloudscheduler-scheduletime"),
        read=pubsub,
        requires=("service_account", "audience"),
        defaults={  # Vertex AI's pipeline events
            "key": "resource.labels.pipeline_job_id",
            "provision_when": "jsonPayload.state == 'PIPELINE_STATE_RUNNING'",
            "teardown_when": "contains(['PIPELINE_STATE_SUCCEEDED', 'PIPELINE_STATE_FAILED',"
            " 'PIPELINE_STATE_CANCELLED'], jsonPayload.state)",
        },
    ),
}
