import io
import os
import tarfile
from random import Random

import pytest

from tpuyard import workdir
from tpuyard.errors import YardError


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def packed(folder):
    workdir.pack(folder, archive := io.BytesIO())
    return archive.getvalue()


def entries(folder):
    with tarfile.open(fileobj=io.BytesIO(packed(folder))) as tar:
        return {entry.name: entry for entry in tar if not entry.isdir() and "ignore" not in entry.name}


def test_what_git_would_ignore_stays_behind(tmp_path):
    ignores = {
        ".gitignore": ".env\n*.log\nbuild/\n",
        "app/.gitignore": "/top.txt\n*.bin\n",
        "app/.tpuyardignore": "\ufeffdata/\r\n!keep.bin\r\n",
        "app/sub/.gitignore": "!wanted.log\n",
    }
    kept = ["keep.bin", "main.py", "sub/top.txt", "sub/wanted.log", "sub/ü x.py"]
    left = [".env", "a.log", "top.txt", "sub/b.bin", "data/x", "build/y", "sub/.git/config"]
    write(
        tmp_path,
        ignores | {".git/HEAD": "", "build/made.py": ""} | {f"app/{name}": "" for name in kept + left},
    )
    assert sorted(entries(tmp_path / "app")) == kept
    assert list(entries(tmp_path / "build")) == ["made.py"]


def test_links_and_programs_stay_so_and_only_content_changes_the_archive(tmp_path):
    write(tmp_path, {"go.sh": "true"})
    (tmp_path / "go.sh").chmod(0o700)
    (tmp_path / "outside").symlink_to("/etc")
    os.mkfifo(tmp_path / "pipe")
    found, before = entries(tmp_path), packed(tmp_path)
    assert (list(found), found["go.sh"].mode, found["outside"].linkname) == (
        ["go.sh", "outside"],
        0o755,
        "/etc",
    )
    os.utime(tmp_path / "go.sh", (1, 1))
    assert packed(tmp_path) == before


def test_a_folder_that_cannot_be_sent_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(workdir, "LARGEST_UPLOAD", 1000)
    write(tmp_path, {"main.py": "", "checkpoints/1": Random(0).randbytes(200_000)})
    with pytest.raises(YardError, match="largest part is checkpoints"):
        packed(tmp_path)
    with pytest.raises(YardError, match="absent: No such file"):
        packed(tmp_path / "absent")


def test_a_folder_of_several_pieces_arrives(yard, tmp_path):
    write(tmp_path / "code", {"weights": Random(0).randbytes(1_200_000)})
    digest, size = yard.upload("code"), len(packed(tmp_path / "code"))
    assert yard.api.call("PUT", f"/uploads/{digest}", query={"size": size})["received"] == size
