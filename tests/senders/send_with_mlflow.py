"""Sends MLflow's example of an event: URL SECRET EVENT. Runs in MLflow's own environment."""

import sys

from mlflow.entities.webhook import Webhook, WebhookEvent
from mlflow.webhooks import delivery

url, secret, event = sys.argv[1:]
result = delivery.test_webhook(
    Webhook("1", "tpuyard", url, [WebhookEvent.from_str(event)], 0, 0, secret=secret)
)
print(result.response_body or sys.exit(result.error_message))
