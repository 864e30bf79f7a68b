import grpc

from orchestrator.backends.tpu_api.clients import open_channel
from orchestrator.settings import Settings
from tests.support.google import fake_google


def test_the_channel_to_google_notices_a_dead_connection(monkeypatch, tmp_path):
    with fake_google(monkeypatch, tmp_path) as google:
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(google.key_file))
        given = {}
        monkeypatch.setattr(grpc, "secure_channel", lambda *args, options, **rest: given.update(options))
        open_channel(Settings(project="lab"))

    assert 10_000 <= given["grpc.keepalive_time_ms"] <= 300_000
    assert given["grpc.keepalive_timeout_ms"] <= 30_000
