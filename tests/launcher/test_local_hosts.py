import pytest

from tests.support.processes import free_port

OIDC = {"oidc_client_id": "id", "oidc_client_secret": "secret", "oidc_domains": "example.com"}


@pytest.mark.parametrize(
    ("arguments", "settings", "remedy"),
    [
        ([], {"project": "my-project"}, "add --emulator"),
        (["--emulator"], {"TPU_EMULATOR_HOST": f"127.0.0.1:{free_port()}"}, "unset TPU_EMULATOR_HOST"),
        (["--emulator", "--host", "0.0.0.0"], {}, "loopback"),
        (["--emulator"], {"public_url": "http://127.0.0.1"}, "unset TPUYARD_PUBLIC_URL"),
        (["--emulator"], {"host_url": "http://127.0.0.1"}, "unset TPUYARD_HOST_URL"),
        (["--emulator"], {"trusted_proxy": "127.0.0.1"}, "unset TPUYARD_TRUSTED_PROXY"),
        (["--emulator"], OIDC, "OpenID Connect"),
    ],
)
def test_local_hosts_are_refused_where_others_could_run_commands(
    tpuyard, monkeypatch, arguments, settings, remedy
):
    monkeypatch.setattr("launcher.parts.connect", lambda *_, **__: pytest.fail("It was not refused"))
    result = tpuyard("up", "--local-hosts", "--port", 0, *arguments, **settings)
    assert (result.exit_code, remedy in result.output) == (1, True)
