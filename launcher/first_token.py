"""How the admin gets in, and how the user's commands find a `tpuyard up` on this machine."""

import json
from pathlib import Path

from filelock import FileLock

from launcher.environment import make_data_dir
from orchestrator.people import tokens
from orchestrator.yard import Yard

SERVER_FILE = "server.json"


def admit_admin(yard: Yard, url: str) -> str | None:
    """The admin's token, which is also left in the data folder. None if others have replaced it."""
    folder = yard.settings.data_dir
    make_data_dir(folder)
    with FileLock(folder / f"{SERVER_FILE}.lock"):
        if yard.settings.admin_token:
            token = yard.settings.admin_token.get_secret_value()
        elif not (token := _kept_token(yard, folder)):
            if tokens.admin_has_token(yard):
                (folder / SERVER_FILE).unlink(missing_ok=True)
                return None
            token = tokens.generate()
        # The file comes first: a crash between the two must not leave a token that nobody knows.
        draft = folder / f"{SERVER_FILE}.new"
        draft.write_text(json.dumps({"url": url, "token": token}))
        draft.replace(folder / SERVER_FILE)
        tokens.ensure_admin(yard, token)
        return token


def _kept_token(yard: Yard, folder: Path) -> str:
    try:
        token = str(json.loads((folder / SERVER_FILE).read_text())["token"])
    except (FileNotFoundError, ValueError, KeyError):
        return ""
    with yard.database.read() as connection:
        return token if tokens.authenticate(connection, token, yard.clock()) else ""
