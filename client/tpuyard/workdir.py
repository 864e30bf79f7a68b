"""Packing a folder for a run, and uploading it."""

import gzip
import hashlib
import os
import tarfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pathspec import GitIgnoreSpec

from tpuyard.errors import YardError
from tpuyard.models.uploads import LARGEST_UPLOAD, PIECE
from tpuyard.transport import Api, path_of

IGNORE_FILES = (".gitignore", ".tpuyardignore")
# Every file gets this time, so that the same content has the same digest. Zip refuses any before 1980.
FIXED_TIME = 946_684_800

Rules = list[tuple[Path, GitIgnoreSpec]]
"""Each folder's ignore patterns, the innermost first."""


def upload(api: Api, folder: str | os.PathLike[str]) -> str:
    """Sends what the service does not have yet, and returns the digest by which a run names it."""
    with TemporaryFile() as archive:
        pack(Path(folder), archive)
        size = archive.tell()
        archive.seek(0)
        digest, offset = hashlib.file_digest(archive, "sha256").hexdigest(), 0
        while offset < size:
            archive.seek(offset)
            place = {"size": size, "offset": offset}
            offset = api.call("PUT", path_of("uploads", digest), archive.read(PIECE), query=place)["received"]
    return digest


def pack(folder: Path, archive: IO[bytes]) -> None:
    """Writes a gzipped tar of the folder, less `.git` and what the ignore files name."""
    try:
        folder = folder.expanduser().resolve()
        with (
            gzip.GzipFile("", "wb", 6, _Bounded(archive), mtime=0) as zipped,
            tarfile.open(fileobj=zipped, mode="w") as tar,
        ):
            for path in _walk(folder, _inherited_rules(folder)):
                _add(tar, path, path.relative_to(folder).as_posix())
    except _TooLarge:
        raise YardError(
            f"{folder} packs to more than {LARGEST_UPLOAD // 2**20} MiB, the limit of an upload. "
            f"Its largest part is {_largest(folder)}. Name data in .tpuyardignore, and keep it in a bucket."
        ) from None
    except OSError as error:
        raise YardError(f"{error.filename or folder}: {error.strerror or error}") from None


class _TooLarge(Exception):
    pass


class _Bounded:
    """Stops the packing as soon as it passes the limit, even in the middle of a huge file."""

    def __init__(self, archive: IO[bytes]) -> None:
        self.archive = archive

    def write(self, data: bytes) -> int:
        if self.archive.tell() > LARGEST_UPLOAD:
            raise _TooLarge
        return self.archive.write(data)

    def flush(self) -> None:
        self.archive.flush()


def _walk(folder: Path, rules: Rules) -> Iterator[Path]:
    rules = _rules_of(folder) + rules
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir() and not path.is_symlink()
        if path.name != ".git" and not _is_ignored(path, is_folder, rules):
            yield path
            if is_folder:
                yield from _walk(path, rules)


def _rules_of(folder: Path) -> Rules:
    files = [folder / name for name in IGNORE_FILES if (folder / name).is_file()]
    lines = [line for file in files for line in file.read_text("utf-8-sig", "surrogateescape").splitlines()]
    try:
        return [(folder, GitIgnoreSpec.from_lines(lines))] if lines else []
    except ValueError as error:
        raise YardError(f"{' or '.join(map(str, files))}: {error}") from None


def _inherited_rules(folder: Path) -> Rules:
    """As in git, those of the folders above it in its repository. None that ignore the folder itself."""
    rules: Rules = []
    for inner in (folder, *folder.parents):
        if (inner / ".git").exists():
            return [rule for rule in rules if not _is_ignored(folder, True, [rule])]
        rules += _rules_of(inner.parent)
    return []


def _is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    for folder, patterns in rules:
        name = path.relative_to(folder).as_posix() + ("/" if is_folder else "")
        if (verdict := patterns.check_file(name).include) is not None:
            return verdict
    return False


def _add(tar: tarfile.TarFile, path: Path, name: str) -> None:
    """Adds a folder, a symbolic link or a file. Sockets, pipes and devices mean nothing elsewhere."""
    entry = tarfile.TarInfo(name)
    entry.mtime, entry.mode = FIXED_TIME, 0o755
    if path.is_symlink():
        entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
        tar.addfile(entry)
    elif path.is_dir():
        entry.type = tarfile.DIRTYPE
        tar.addfile(entry)
    elif path.is_file():
        status = path.stat()
        entry.size, entry.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
        with path.open("rb") as content:
            tar.addfile(entry, content)


def _largest(folder: Path) -> str:
    sizes: Counter[str] = Counter()
    for path in _walk(folder, _inherited_rules(folder)):
        sizes[path.relative_to(folder).parts[0]] += path.lstat().st_size
    [(name, size)] = sizes.most_common(1)
    return f"{name}, with {size // 2**20} MiB"
