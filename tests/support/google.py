"""Google's front door on loopback: a token endpoint, a metadata server, IAM, and the emulator behind TLS."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from types import SimpleNamespace

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, request
from google.auth.compute_engine import _metadata
from werkzeug.serving import make_server

from emulator.cloud import Cloud
from emulator.server import _Handlers
from orchestrator.backends.tpu_api.clients import V2Transport

ACCOUNT = "tpuyard@lab.iam.gserviceaccount.com"


@cache
def key_and_certificate():
    key = rsa.generate_private_key(65537, 2048)
    name, now = x509.Name.from_rfc4514_string("CN=localhost"), datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    certificate = certificate.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return private, certificate.sign(key, hashes.SHA256()).public_bytes(pem)


def http_side(google):
    app = Flask(__name__)

    @app.post("/token")
    def token():
        if google.key_revoked:
            return {"error": "invalid_grant", "error_description": "Invalid JWT Signature."}, 400
        return {"access_token": "from-the-key", "expires_in": 3600}

    @app.get("/")
    @app.get("/computeMetadata/v1/<path:path>")
    def metadata(path=""):
        if not google.on_compute_engine:
            return "", 404
        answers = {
            "token": {"access_token": "from-the-machine", "expires_in": 3600},
            "project-id": "lab",
            "universe-domain": "googleapis.com",
        }
        answer = answers.get(path.rpartition("/")[2], {"email": ACCOUNT, "scopes": []})
        return answer, {"Metadata-Flavor": "Google"}

    @app.post("/v1/projects/lab:testIamPermissions")
    def permissions():
        if google.denied is None:
            return {"error": {"status": "PERMISSION_DENIED"}}, 403
        granted = [name for name in request.json["permissions"] if name not in google.denied]
        return {"permissions": granted} if granted else {}

    return make_server("127.0.0.1", 0, app, threaded=True)


class Bearers(grpc.ServerInterceptor):
    def __init__(self, seen):
        self.seen = seen

    def intercept_service(self, continuation, details):
        self.seen.append(dict(details.invocation_metadata).get("authorization"))
        return continuation(details)


@contextmanager
def fake_google(monkeypatch, folder):
    """Every address that Google's libraries know is replaced, and any other host is refused."""
    google = SimpleNamespace(cloud=Cloud(), bearers=[], denied=[], key_revoked=False, on_compute_engine=False)
    key, certificate = key_and_certificate()
    http = http_side(google)
    here = f"127.0.0.1:{http.port}"
    api = grpc.server(ThreadPoolExecutor(4), [_Handlers(google.cloud)], [Bearers(google.bearers)])
    port = api.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(key, certificate)]))

    def create_channel(create, options, **given):
        options = [*options, ("grpc.enable_http_proxy", 0), ("grpc.ssl_target_name_override", "localhost")]
        trust = grpc.ssl_channel_credentials(certificate)
        return create(f"127.0.0.1:{port}", ssl_credentials=trust, options=options, **given)

    def only_loopback(resolve, host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(f"{host} is out of bounds for a test")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", partial(only_loopback, socket.getaddrinfo))
    monkeypatch.setattr(V2Transport, "create_channel", partial(create_channel, V2Transport.create_channel))
    monkeypatch.setattr(
        "launcher.doctor_google.TEST_PERMISSIONS", f"http://{here}/v1/projects/{{project}}:testIamPermissions"
    )
    # google-auth reads GCE_METADATA_HOST as it is imported, and would also ask the BIOS where it runs.
    monkeypatch.setattr(_metadata, "_GCE_METADATA_HOST", here)
    monkeypatch.setattr(_metadata, "_NO_GCE_CHECK", False)
    monkeypatch.setattr(_metadata, "detect_gce_residency_linux", lambda: False)
    variables = {
        "GCE_METADATA_HOST": here,
        "GCE_METADATA_IP": here,
        "CLOUDSDK_CONFIG": folder,
        "no_proxy": "*",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))

    google.key_file = folder / "key.json"
    account = {"type": "service_account", "client_email": ACCOUNT, "project_id": "lab"}
    google.key_file.write_text(
        json.dumps(account | {"private_key": key.decode(), "token_uri": f"http://{here}/token"})
    )
    api.start()
    threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield google
    finally:
        http.shutdown()
        api.stop(None).wait()
