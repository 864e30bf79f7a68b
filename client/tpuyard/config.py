"""Finding the service: arguments, then the environment, then `tpuyard login`, then a local `tpuyard up`."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from tpuyard.errors import NotConfigured


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)


def find_server(url: str | None = None, token: str | None = None) -> Server:
    url = _tidy_url(url or os.environ.get("TPUYARD_URL", ""))
    token = (token or os.environ.get("TPUYARD_TOKEN", "")).strip()
    if not (url and token):
        # A saved token goes only to the address that it was saved with.
        saved = next((server for server in _saved() if url in ("", server.url)), None)
        if not saved:
            missing = f"There is no token for {url}" if url else "No tpuyard service is known"
            raise NotConfigured(f"{missing}. Run `tpuyard login URL`, or set TPUYARD_URL and TPUYARD_TOKEN.")
        url, token = saved.url, token or saved.token
    if not re.fullmatch("[ -~]+", token):
        raise NotConfigured("The token is empty or holds characters that no token has. Copy it again.")
    return Server(url, token)


def login_file() -> Path:
    return user_config_path("tpuyard") / "login.json"


def save_login(server: Server) -> None:
    path = login_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file is born with mode 0600, so the token is never readable by others.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump(asdict(server), file)
    Path(file.name).replace(path)


def _tidy_url(url: str) -> str:
    url = url.strip().rstrip("/").removesuffix("/api/v1")
    if url and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url, re.IGNORECASE):
        raise NotConfigured("The service's address must look like https://tpuyard.example.com.")
    return url


def _saved() -> Iterator[Server]:
    own_folder = os.environ.get("TPUYARD_DATA_DIR")
    folders = [Path(own_folder)] if own_folder else map(user_data_path, ("tpuyard", "tpuyard-emulator"))
    local = [path for folder in folders if (path := folder.expanduser() / "server.json").exists()]
    local.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    for path in filter(Path.exists, [login_file(), *local]):
        try:
            saved = json.loads(path.read_bytes())
            yield Server(_tidy_url(saved["url"]), saved["token"] or "")
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise NotConfigured(
                f"{path} cannot be read ({type(error).__name__}). Remove it, or run `tpuyard login URL`."
            ) from None
