"""The real agent, under the oldest Python that it supports, against a stand-in for the service."""

import base64
import hashlib
import io
import json
import re
import sys
import tarfile
import threading
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.backends.hosts.agent import files, tries
from orchestrator.backends.hosts.agent.host import Host as AgentHost
from orchestrator.backends.hosts.agent.output import Mask
from orchestrator.backends.hosts.agent.upload import BadUpload, unpack
from orchestrator.model.agent import AgentSetup
from tests.support.host import Host, oldest_python
from tests.support.receiver import Receiver
from tests.support.servers import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="TPU hosts run Linux")


class Service(Receiver):
    def __init__(self):
        super().__init__(self._answer)
        self.orders, self.changed = {"tag": "0", "won": False, "try": None}, threading.Condition()
        self.uploads, self.output, self.tries, self.setup = {}, {}, {}, None
        self.down = self.loses_answers = False

    def tell(self, **orders):
        with self.changed:
            self.orders = self.orders | orders | {"tag": str(int(self.orders["tag"]) + 1)}
            self.changed.notify_all()

    def order(self, command="", id="a", step="start", **fields):
        self.tell(**{"try": {"id": id, "step": step, "command": command, "env": {}, "secrets": {}} | fields})

    def upload(self, data):
        digest = hashlib.sha256(data).hexdigest()
        self.uploads[digest] = data
        return digest

    def until(self, state, id="a"):
        wait_for(lambda: self.tries.get(id, {}).get("state") == state, what=state, every=0.01)
        return self.tries[id]

    def printed(self, text, id="a"):
        wait_for(lambda: text in self.output.get(id, b""), what=text, every=0.01)

    def result(self, id="a"):
        return self.until("ended", id)["exit_status"], self.output[id]

    def _answer(self, seen):
        url = urlsplit(seen.path.removeprefix("/api/v1/hosts/"))
        if self.down:
            return 503
        if url.path == "orders":
            with self.changed:
                self.changed.wait_for(lambda: [self.orders["tag"]] != parse_qs(url.query).get("seen"), 5)
                return 200, {}, json.dumps(self.orders).encode()
        if url.path == "report":
            report, stored = seen.json, b""
            if this := report["try"]:
                stored = self.output.get(this["id"], b"")
                assert this["offset"] <= len(stored)
                stored += base64.b64decode(this["output"])[len(stored) - this["offset"] :]
                self.output[this["id"]], self.tries[this["id"]] = stored, this
            self.setup = report["setup"]
            if self.loses_answers and len(self.seen) % 2:
                return 502
            return 200, {}, json.dumps({"offset": len(stored), "pause": 0.01}).encode()
        data = self.uploads.get(url.path.removeprefix("uploads/"))
        return (200, {}, data[int(parse_qs(url.query)["offset"][0]) :][:100]) if data else 404


@pytest.fixture
def service():
    with Service() as service:
        yield service


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path, oldest_python()) as host:
        yield host


@pytest.fixture
def booted(host, service):
    host.boot(AgentSetup(service.url, "attempt"))
    return host


def archive(*members):
    """Each member is (name, bytes), or (name, type, link)."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, *rest in members:
            member, content = tarfile.TarInfo(name), b""
            if len(rest) == 2:
                member.type, member.linkname = rest
            else:
                content, member.size, member.mode = rest[0], len(rest[0]), 0o4777
            tar.addfile(member, io.BytesIO(content))
    return data.getvalue()


def sleepers(host):
    found = []
    for process in host.processes():
        with suppress(psutil.NoSuchProcess):  # it may end between the list and this look
            if process.name() == "sleep":
                found.append(process)
    return found


def test_a_host_proves_itself_with_the_digest_of_a_private_key_that_outlasts_a_reboot(host, service):
    proofs = []
    for _ in range(2):
        host.boot(AgentSetup(service.url, "attempt"))
        proofs.append(json.loads(wait_for(lambda: dict(host.written).get("tpuyard/host"))))
        wait_for(lambda: service.seen)
        host.power_off()
    [key] = {seen.headers["authorization"].removeprefix("Bearer ") for seen in service.seen}
    assert proofs == 2 * [
        {"digest": hashlib.sha256(key.encode()).hexdigest(), "attempt": "attempt", "rank": 0}
    ]
    assert (host.root / "var/lib/tpuyard").stat().st_mode & 0o077 == 0


def test_scripts_are_held_until_the_attempt_has_won_and_the_verdict_is_kept(host, service):
    setup = AgentSetup(service.url, "attempt", hold=True)
    scripts = {"startup_script": "echo set-up >> ran", "command": "echo command >> ran"}
    host.boot(setup, wait=False, **scripts)
    wait_for(lambda: service.setup == "held")
    host.next_report()
    assert not (host.home / "ran").exists()

    service.tell(won=True)
    assert service.result("boot-1") == (0, b"")
    host.power_off()
    service.down = True
    host.boot(setup, **scripts)

    assert (host.home / "ran").read_text() == "set-up\ncommand\nset-up\n"


def test_a_command_gets_its_folder_its_environment_and_its_secrets(booted, service):
    (booted.home / ".bash_profile").write_text("export RATE=profile; cd /")
    upload = service.upload(archive(("bin/go", b"echo $RATE $TOKEN ${#TOKEN}; printf '\\0\\377'; exit 3")))
    service.order(step="prepare", upload=upload)
    service.until("ready")
    service.order(
        "bin/go", upload=upload, env={"RATE": "a=$b", "PATH": "/none"}, secrets={"TOKEN": "hunter2"}
    )

    assert service.result() == (3, b"a=$b *** 7\n\0\xff")
    files = [
        path for folder in ("var", "run") for path in (booted.root / folder).rglob("*") if path.is_file()
    ]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []


def test_each_try_has_a_fresh_folder_and_only_the_latest_are_kept(booted, service):
    upload = service.upload(archive(("code", b"")))
    for id in "abcdef":
        service.order("ls; touch made", id, upload=upload)
        assert service.result(id) == (0, b"code\n")
    assert sorted(path.name for path in (booted.home / "tpuyard").iterdir()) == list("bcdef")


def test_an_upload_that_cannot_be_used_ends_the_try_with_the_reason(booted, service):
    service.uploads["1" * 64] = archive()
    for id, upload, why in [
        ("gone", "0" * 64, "no longer has it"),
        ("changed", "1" * 64, "does not match its digest"),
        ("text", service.upload(b"no archive"), "not a gzip file"),
        ("outside", service.upload(archive(("../x", b""))), "'../x' would be outside its folder"),
    ]:
        service.order("touch ~/ran", id, upload=upload)
        assert why in service.until("ended", id)["error"]
    assert list(booted.home.rglob("*")) == [booted.home / "tpuyard"]


@pytest.mark.parametrize(
    "members",
    [
        [("../outside/new", b"x")],
        [("{outside}/new", b"x")],
        [("link", tarfile.SYMTYPE, "{outside}"), ("link/new", b"x")],
        [("link", tarfile.SYMTYPE, "../outside"), ("link/folder/new", tarfile.DIRTYPE, "")],
        [("link", tarfile.SYMTYPE, "{outside}/old"), ("link", b"x")],
        [("link", tarfile.SYMTYPE, "{outside}/new"), ("link", b"x")],
        [("link", tarfile.LNKTYPE, "{outside}/old")],
        [("pipe", tarfile.FIFOTYPE, "")],
    ],
)
def test_an_archive_cannot_write_outside_its_folder(tmp_path, members):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "old").write_text("old")
    members = [[x.format(outside=outside) if isinstance(x, str) else x for x in each] for each in members]
    with pytest.raises((BadUpload, FileExistsError)):
        unpack(io.BytesIO(archive(*members)), tmp_path / "folder")
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("old", "old")]


def test_an_archive_keeps_its_links_loses_special_modes_and_is_bounded(tmp_path, monkeypatch):
    data = archive((".", tarfile.DIRTYPE, ""), ("a", b"x" * 9999), ("data", tarfile.SYMTYPE, "/mnt/data"))
    unpack(io.BytesIO(data), tmp_path / "one")
    assert str((tmp_path / "one/data").readlink()) == "/mnt/data"
    assert (tmp_path / "one/a").stat().st_mode & 0o7777 == 0o755
    monkeypatch.setattr("orchestrator.backends.hosts.agent.upload.MAX_UNPACKED", 9000)
    with pytest.raises(BadUpload, match="when unpacked"):
        unpack(io.BytesIO(data), tmp_path / "two")


@given(st.lists(st.text("ab", min_size=1, max_size=4), max_size=3), st.lists(st.text("abc", max_size=5)))
def test_masking_does_not_depend_on_how_the_output_is_split(secrets, pieces):
    mask = Mask(secrets)
    masked = b"".join(mask.feed(piece.encode()) for piece in pieces) + mask.feed(b"", last=True)
    assert masked == Mask(secrets).feed("".join(pieces).encode(), last=True)
    assert not any(secret.encode() in masked for secret in secrets)


def test_the_lines_of_a_key_file_are_masked_and_other_output_is_not_delayed():
    assert Mask(['{\n  "key": "0123456789"\n}']).feed(b'{}: "key": "0123456789"\n') == b"{}: ***\n"


def test_no_line_is_lost_or_doubled_when_the_agent_is_killed_and_answers_are_lost(booted, service):
    service.loses_answers = True
    service.order(
        "echo >> starts; i=0; until [ -e enough ]; do echo $((++i)); sleep 0.01; done; echo $i lines"
    )
    for _ in range(4):
        before = len(service.output.get("a", b""))
        wait_for(lambda before=before: len(service.output.get("a", b"")) > before)
        booted.restart_agent()
    (booted.home / "enough").touch()

    *lines, last = service.result()[1].decode().splitlines()
    assert lines == [str(number + 1) for number in range(int(last.split()[0]))]
    service.tries.clear()
    booted.restart_agent()
    service.until("ended")
    assert (booted.home / "starts").read_text() == "\n"


def test_a_stop_reaches_all_that_a_command_started_even_if_it_ignores_sigterm(booted, service):
    service.order("""
        (setsid sh -c 'trap "echo orphan got TERM" TERM; echo up; while :; do sleep 0.05; done' &)
        trap '' TERM; echo deaf; sleep 60
    """)
    service.printed(b"up")
    service.printed(b"deaf")
    service.order(step="stop")
    status, output = service.result()
    assert (status, b"orphan got TERM" in output, sleepers(booted)) == (137, True, [])


def test_a_try_ends_only_when_the_children_that_it_left_are_gone(booted, service):
    service.order("setsid sleep 60 & echo done")
    assert (service.result(), sleepers(booted)) == ((0, b"done\n"), [])


def test_a_new_try_waits_for_the_end_of_the_one_before(booted, service):
    service.order("trap 'sleep 0.2; echo saved | tee saved; exit' TERM; echo up; sleep 60 & wait")
    service.printed(b"up")
    service.order("cat saved", "b")
    assert service.result("b") == (0, b"saved\n")
    assert service.result("a")[1] == b"up\nsaved\n"


def test_a_try_that_was_stopped_before_its_start_never_starts(booted, service):
    service.order(step="stop")
    assert service.result() == (None, b"")
    service.order("touch ran")
    booted.next_report()
    service.order("ls", "b")
    assert service.result("b") == (0, b"")


def test_a_try_that_a_reboot_cut_off_is_lost_and_its_output_arrives(booted, service):
    service.order("echo up; until [ -e go ]; do sleep 0.01; done; echo unsent; sleep 60")
    service.printed(b"up")
    service.down = True
    (booted.home / "go").touch()
    wait_for(lambda: b"unsent" in (booted.root / "var/lib/tpuyard/tries/a/output.0").read_bytes())
    booted.power_off()
    service.down = False

    booted.boot(AgentSetup(service.url, "attempt"), command="touch ran")

    service.until("lost")
    assert (service.output["a"], sleepers(booted)) == (b"up\nunsent\n", [])


def test_a_host_reports_again_when_it_is_asked(booted, service):
    wait_for(lambda: service.setup == "done")
    service.setup = None
    service.tell(report=True)
    wait_for(lambda: service.setup == "done")


def test_a_try_whose_keeper_dies_before_it_has_the_order_was_never_called_running(booted, service):
    (keeper,) = wait_for(lambda: [each for each in booted.processes() if "keeper" in each.cmdline()])
    keeper.suspend()
    service.order("echo once")
    service.until("ready")
    keeper.kill()
    service.order("echo once")
    assert service.result() == (0, b"once\n")


def test_a_killed_keeper_leaves_no_command_behind(booted, service):
    service.order("kill -9 $PPID; sleep 60")
    assert "was killed" in service.until("ended")["error"]
    assert sleepers(booted) == []


def test_a_flood_is_bounded_on_the_host_and_keeps_its_start_and_its_end(booted, service):
    size = 100 * files.MIB
    service.order(f"echo up; until [ -e go ]; do sleep 0.01; done; head -c {size} /dev/zero; echo end")
    service.printed(b"up")
    service.down = True
    (booted.home / "go").touch()
    folder = booted.root / "var/lib/tpuyard/tries/a"
    wait_for((folder / "result").exists)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 40 * files.MIB

    this = tries.Try(AgentHost(booted.root), "a")
    output = this.output(0, size)[1]
    left_out = re.fullmatch(rb"up\n\0+\n\[tpuyard: ([\d,]+) bytes are left out.*\n\0+end\n", output)
    assert output.count(0) + int(left_out[1].replace(b",", b"")) == size


def test_output_that_the_service_has_leaves_the_host(booted, service):
    service.order("seq 500000")
    assert service.result() == (0, "".join(f"{n + 1}\n" for n in range(500000)).encode())
    wait_for(lambda: len(list((booted.root / "var/lib/tpuyard/tries/a").glob("output.*"))) <= 2)


def test_a_full_disk_loses_neither_output_nor_status(booted, service):
    folder = booted.root / "var/lib/tpuyard/tries/a"
    fill = f"ln -s /dev/full {folder}/.result; ln -s /dev/full {folder}/output.0"
    service.order(f"touch began; until [ -e go ]; do sleep 0.01; done; {fill}; echo words; exit 4")
    wait_for((booted.home / "began").exists)
    service.down = True  # unlike a file on a full disk, /dev/full reads as zeros, which must not be sent
    (booted.home / "go").touch()
    wait_for((booted.root / "run/tpuyard/tries/a/result").exists)
    service.down = False
    assert service.result() == (4, b"words\n")
