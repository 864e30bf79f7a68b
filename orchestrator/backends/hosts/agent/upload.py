"""Fetching and unpacking the folder that a run starts in."""

from __future__ import annotations

import hashlib
import io
import os
import shutil
import tarfile
import zlib
from pathlib import Path
from typing import IO

from .files import KIB, MIB, reason
from .server import Refused, Server
from .tries import Try

MAX_UNPACKED = 4096 * MIB


class BadUpload(Exception):
    pass


def prepare(service: Server, this: Try, digest: str | None) -> None:
    """Makes the try ready to start, or ends it if its upload is bad."""
    if digest:
        try:
            archive = download(service, digest)
            shutil.rmtree(this.folder, ignore_errors=True)  # an agent that was killed may have begun it
            try:
                unpack(archive, this.folder)
            except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
                raise BadUpload(reason(error)) from None
        except BadUpload as error:
            shutil.rmtree(this.folder, ignore_errors=True)
            this.end("ended", error=f"The run's folder could not be unpacked: {error}.")
            return
    this.put("ready", "")


def download(service: Server, digest: str) -> IO[bytes]:
    """The upload, which the service bounds. A broken transfer raises, and is tried again."""
    data = bytearray()
    try:
        while piece := service.call("GET", f"/uploads/{digest}?offset={len(data)}").read():
            data += piece
    except Refused as refusal:
        if refusal.status == 404:
            raise BadUpload("the service no longer has it") from None
        raise
    if hashlib.sha256(data).hexdigest() != digest:
        raise BadUpload("it does not match its digest")
    return io.BytesIO(data)


def unpack(archive: IO[bytes], folder: Path) -> None:
    """Unpacks files, folders and symbolic links. Nothing is written outside `folder`, even through a link."""
    folder.mkdir(parents=True)
    folder, size = folder.resolve(), 0
    with tarfile.open(fileobj=archive, mode="r:gz") as tar:
        for member in tar:
            path = folder / member.name
            if path == folder:
                continue
            parent = Path(os.path.realpath(path.parent))
            if ".." in Path(member.name).parts or folder not in (parent, *parent.parents):
                raise BadUpload(f"{member.name!r} would be outside its folder")
            size += member.size + 4 * KIB  # an empty file takes room too
            if size > MAX_UNPACKED:
                raise BadUpload(f"it is over {MAX_UNPACKED // MIB:,} MiB when unpacked")
            parent.mkdir(parents=True, exist_ok=True)
            if member.isdir():
                path.mkdir(exist_ok=True)
            elif member.issym():
                path.symlink_to(member.linkname)
            elif member.isfile() and (content := tar.extractfile(member)):
                with path.open("xb") as file:  # "x" does not follow a link
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
            else:
                raise BadUpload(f"{member.name!r} is not a file, a folder or a symbolic link")
