"""A Temporal workflow: a local activity creates, and one heartbeating activity waits."""

import asyncio
import os
from datetime import timedelta
from functools import cache

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.baselines import job as shared

google = cache(shared.async_client)


@activity.defn
async def create(job: dict) -> str:
    operation = await google().create_node(shared.create_request(job), timeout=shared.TIMEOUT)
    return operation.operation.name


@activity.defn
async def wait(job: dict, name: str) -> None:
    await asyncio.sleep(shared.POLL_SECONDS)
    while not (await google().get_operation({"name": name}, timeout=shared.TIMEOUT)).done:
        activity.heartbeat()
        await asyncio.sleep(shared.POLL_SECONDS)
    shared.note_ready(job)


@workflow.defn
class Provision:
    @workflow.run
    async def run(self, job: dict) -> None:
        minute = timedelta(minutes=1)
        name = await workflow.execute_local_activity(create, job, start_to_close_timeout=minute)
        await workflow.execute_activity(
            wait, args=[job, name], start_to_close_timeout=60 * minute, heartbeat_timeout=minute
        )


async def main():
    client, loop = await Client.connect(os.environ["BENCH_TEMPORAL"]), asyncio.get_running_loop()

    def accept(job):
        start = client.start_workflow(
            Provision.run, job, id=job["name"], task_queue="tpus", request_eager_start=True
        )
        asyncio.run_coroutine_threadsafe(start, loop).result()

    async with Worker(
        client,
        task_queue="tpus",
        workflows=[Provision],
        activities=[create, wait],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=2000,
        max_cached_workflows=2000,
    ):
        await asyncio.to_thread(shared.serve, accept)


if __name__ == "__main__":
    asyncio.run(main())
