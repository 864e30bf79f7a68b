"""Plain ssh, against a real sshd on loopback."""

import getpass
import json
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from orchestrator.model.login import Login
from tests.support.pages import send, visitor
from tests.support.programs import need


def new_key(path):
    keygen = need("ssh-keygen", "install OpenSSH")
    subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-C", "a key", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


@pytest.fixture
def mine(cli, tmp_path):
    key = new_key(tmp_path / "mine")
    cli("ssh-keys mine.pub")
    return key


def publish(lab, key, hosts=1):
    kind, body = key.split()[:2]
    for worker in range(hosts):
        lab.cloud.set_guest_attribute(lab.cloud.nodes()[0].name, f"hostkeys/{kind}", body, worker)


@pytest.fixture
def sshd(lab, cli, mine, tmp_path, monkeypatch):
    """A ready TPU of two hosts, and the options that send ssh to an sshd with their keys, on loopback."""
    program = need("sshd", "install OpenSSH's server", "/usr/sbin")
    if getpass.getuser() == "root":
        Path("/run/sshd").mkdir(exist_ok=True)
    monkeypatch.setattr(Login, "user", getpass.getuser())  # no guest agent makes an account here
    cli("create bert --accelerator-type v5litepod-16 --zone us-west4-a --ttl 4h")
    publish(lab, new_key(tmp_path / "host"), hosts=len(lab.tpu().nodes[0].endpoints))
    lines = lab.cloud.nodes()[0].metadata["ssh-keys"].splitlines()
    (tmp_path / "authorized").write_text("\n".join(line.partition(":")[2] for line in lines))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"AuthorizedKeysFile={tmp_path}/authorized",
        "PidFile=none",
    ]
    settings += ["StrictModes=no", "PasswordAuthentication=no", "UsePAM=yes"]
    command = [program, "-De", "-f/dev/null", f"-h{tmp_path}/host", *(f"-o{each}" for each in settings)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("listening" in line for line in server.stderr)
            yield f"-oHostName=127.0.0.1 -p{port} -i{tmp_path}/mine -oBatchMode=yes -oIdentitiesOnly=yes"
        finally:
            server.terminate()


def test_it_logs_in_and_refuses_a_host_with_another_key(lab, cli, sshd, tmp_path):
    cli(
        f"ssh bert --worker 0,1 --command 'echo in >> {tmp_path}/seen; exit 7' -- -F/dev/null {sshd}",
        status=7,
    )
    assert (tmp_path / "seen").read_text() == "in\nin\n"

    publish(lab, new_key(tmp_path / "other"))
    line = cli(f"ssh bert --command true --dry-run -- -F/dev/null {sshd}").stdout
    done = subprocess.run(shlex.split(line), capture_output=True, text=True)
    assert (done.returncode, "Host key verification failed" in done.stderr) == (255, True)


def test_its_config_serves_rsync(lab, cli, sshd, tmp_path):
    (tmp_path / "ssh_config").write_text(config := cli("ssh-config").stdout)
    assert f"Host bert\n  HostName {lab.tpu().nodes[0].endpoints[0].external_ip}\n" in config
    shell = f"ssh -F{tmp_path}/ssh_config {sshd}"
    subprocess.run(
        [need("rsync", "install it"), "-e", shell, "mine.pub", f"bert.1:{tmp_path}/copy"], check=True
    )
    assert (tmp_path / "copy").read_text() == (tmp_path / "mine.pub").read_text()


def test_it_hands_over_to_gcloud_where_keys_would_not_work(lab, api, cli, mine, monkeypatch):
    lab.ready(name="oslogin", metadata={"enable-oslogin": "TRUE"})
    lab.until("ready", api.member.ask(name="theirs").json["tpu"]["id"])
    lab.ready()
    for words in ("oslogin", "theirs", "bert --gcloud", "root@bert", "bert --tunnel-through-iap"):
        assert cli(f"ssh {words} --dry-run").stdout.startswith("gcloud ")
    monkeypatch.setattr("tpuyard.cli.ssh.KEY_PAUSE_SECONDS", 0)
    assert "has not published its host keys" in cli("ssh bert --dry-run", status=1).stderr
    assert "--worker" in cli("ssh bert --worker 9", status=2).stderr
    assert cli("ssh-config").stdout == ""


def test_keys_join_those_of_the_request_and_outlast_a_change(lab, api, cli, mine):
    lab.ready(metadata={"ssh-keys": "ann:ssh-rsa AAAA"})
    assert lab.cloud.nodes()[0].metadata["ssh-keys"] == f"ann:ssh-rsa AAAA\nyard-admin:{mine}"
    api.patch("/tpus/bert", {"metadata": {"a": "b"}})
    lab.run_until(lambda: "a" in lab.cloud.nodes()[0].metadata)
    assert lab.cloud.nodes()[0].metadata["ssh-keys"] == f"yard-admin:{mine}"


def test_only_public_keys_are_taken(api, cli, mine):
    assert "PRIVATE" not in cli("ssh-keys mine", status=2).stderr
    for bad in (
        f"{mine}\nroot:{mine}",
        f'command="x" {mine}',
        "ssh-rsa AAAA",
        mine.replace("ed25519", "rsa"),
    ):
        assert api.patch("/me", {"ssh_keys": [bad]}).status_code == 422, json.dumps(bad)
    assert api.get("/me").json["ssh_keys"] == [mine]
    assert cli("ssh-keys --clear --json") == []


def test_the_console_shows_and_replaces_keys(api, mine):
    page = visitor(api).get("/tokens/ssh-keys")
    assert mine in page.text
    assert "must be one public key" in send(page, {"ssh_keys": "nonsense"}).text
    send(page, {"ssh_keys": "\r\n"})
    assert api.get("/me").json["ssh_keys"] == []


def test_the_hosts_of_a_slice_on_compute_engine_are_counted_by_rank(lab, cli, mine):
    [node] = lab.ready(api="compute", accelerator_type="v6e-16").nodes
    publish(lab, mine, hosts=4)
    unranked = cli("ssh bert --worker 1 --gcloud --dry-run")
    assert node.endpoints[1].instance in unranked.stdout and "not told their ranks" in unranked.stderr

    places = [2, 0, 3, 1]
    for rank, place in enumerate(places):
        proof = json.dumps({"digest": "0" * 64, "attempt": "att_1", "rank": rank})
        lab.cloud.set_guest_attribute(node.name, "tpuyard/host", proof, place)
    lab.run("61s")
    first = cli("ssh bert --dry-run")
    assert f"@{node.endpoints[2].external_ip}" in first.stdout and "ranks" not in first.stderr
    lines = cli("ssh bert --worker all --command uptime --gcloud --dry-run").stdout.splitlines()
    assert [line.split()[3] for line in lines] == [node.endpoints[place].instance for place in places]
    assert all("--command=uptime" in line and "--worker" not in line for line in lines)
