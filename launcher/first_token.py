"""How the admin gets in, and how the user's commands find a `tpuyard up` on this machine."""

import json
import sys
from pathlib import Path
from urllib.parse import urlencode

from filelock import FileLock

from launcher.environment import make_data_dir
from orchestrator.accounts import tokens
from orchestrator.context import Context
from orchestrator.settings import Settings

SERVER_FILE = "server.json"
REVOKED = "TPUYARD_ADMIN_TOKEN was revoked, and only a new value will work"


def admit_admin(context: Context, url: str) -> str | None:
    """The admin's token, which is also left in the data folder. None if it was revoked."""
    folder = context.settings.data_dir
    make_data_dir(folder)
    with FileLock(folder / f"{SERVER_FILE}.lock"):
        if context.settings.admin_token:
            token = context.settings.admin_token.get_secret_value()
        elif not (token := _kept_token(context, folder)):
            if tokens.admin_has_token(context):
                (folder / SERVER_FILE).unlink(missing_ok=True)
                return None
            token = tokens.generate()
        # The file comes first: a crash between the two must not leave a token that nobody knows.
        draft = folder / f"{SERVER_FILE}.new"
        draft.write_text(json.dumps({"url": url, "token": token}))
        draft.replace(folder / SERVER_FILE)
        if not tokens.ensure_admin(context, token):
            (folder / SERVER_FILE).unlink()
            return None
        return token


def how_to_sign_in(settings: Settings, url: str, token: str | None) -> str:
    """The page's address. A log gets the token only if it is a generated one for an emulator."""
    page = f"{(settings.public_url or url).rstrip('/')}/sign-in"
    if not token:
        return f"{page} ({REVOKED if settings.admin_token else '`tpuyard admin-token` makes a new token'})"
    if sys.stdout.isatty() or (settings.emulator_host and not settings.admin_token):
        return f"{page}?{urlencode({'token': token})}"
    if settings.admin_token:
        return f"{page} (with TPUYARD_ADMIN_TOKEN)"
    return f"{page} (the admin's token is in {settings.data_dir / SERVER_FILE})"


def _kept_token(context: Context, folder: Path) -> str:
    try:
        token = str(json.loads((folder / SERVER_FILE).read_text())["token"])
    except (FileNotFoundError, ValueError, KeyError):
        return ""
    with context.database.read() as connection:
        return token if tokens.authenticate(connection, token, context.clock()) else ""
