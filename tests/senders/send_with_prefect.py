"""Calls a Webhook block as an automation does: URL SECRET BODY. Runs in Prefect's own environment."""

import asyncio
import sys

from prefect.blocks.webhook import Webhook

url, secret, body = sys.argv[1:]
print(asyncio.run(Webhook(url=url, headers={"Authorization": f"Bearer {secret}"}).call(body)).text)
