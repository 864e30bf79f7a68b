"""What the baselines share: the job's two calls to Google, and the HTTP front that accepts it."""

import os
import socket
import time
from pathlib import Path

import grpc
from flask import Flask, request
from google.cloud import tpu_v2
from google.cloud.tpu_v2.services.tpu.transports import TpuGrpcAsyncIOTransport, TpuGrpcTransport

from launcher.server import server_part

FOLDER = Path(os.environ["BENCH_FOLDER"])
POLL_SECONDS = float(os.environ["BENCH_POLL_SECONDS"])
TIMEOUT = 30


def client():
    channel = grpc.insecure_channel(os.environ["TPU_EMULATOR_HOST"])
    return tpu_v2.TpuClient(transport=TpuGrpcTransport(channel=channel))


def async_client():
    channel = grpc.aio.insecure_channel(os.environ["TPU_EMULATOR_HOST"])
    return tpu_v2.TpuAsyncClient(transport=TpuGrpcAsyncIOTransport(channel=channel))


def create_request(job):
    return {
        "parent": f"projects/demo/locations/{job['zones'][0]}",
        "node_id": job["name"],
        "node": {"accelerator_type": job["accelerator_type"], "runtime_version": "v2-alpha-tpuv6e"},
    }


def note_ready(job):
    """For the benchmark alone. It comes before the engine's own commit, which favours the baseline."""
    with (FOLDER / "ready").open("a") as notes:
        notes.write(f"{job['name']} {time.time()}\n")


def serve(accept):
    """`accept` returns once the job is stored."""
    app = Flask(__name__)

    @app.get("/readyz")
    def ready():
        return {}

    @app.post("/api/v1/tpus")
    def create():
        accept(request.get_json())
        return {}, 202

    listener = socket.create_server(("127.0.0.1", int(os.environ["BENCH_PORT"])))
    server_part(app, listener, body_limit=2**20).run()
