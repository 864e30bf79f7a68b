"""Whether somebody is using the host, for `idle_timeout`."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from .files import read_text


def in_use(root: Path) -> bool:
    return any(
        is_login(process) or is_work(process) or has_chip_open(process, root)
        for process in (root / "proc").glob("[0-9]*")
    )


def is_login(process: Path) -> bool:
    title = read_text(process / "cmdline").partition("\0")[0]
    return bool(re.fullmatch(r"sshd(-session)?: [^ \[]+ *", title))


def is_work(process: Path) -> bool:
    """A program in a terminal (tmux, screen, a notebook's), or one that a login left behind (nohup)."""
    stat = re.match(r"\d+ \((.*)\) (\S) \S+ \S+ \S+ (\S+)", read_text(process / "stat"), re.DOTALL)
    waits_at_a_prompt = r"bash|sh|dash|zsh|fish|su|sudo|tmux.*|screen|SCREEN|.*-agent"
    if not stat or stat[2] == "Z" or re.fullmatch(waits_at_a_prompt, stat[1]):
        return False
    in_terminal = int(stat[3]) >> 8 & 0xFFF == 136  # the device number of /dev/pts
    return in_terminal or bool(re.search(r"/session-.*\.scope", read_text(process / "cgroup")))


def has_chip_open(process: Path, root: Path) -> bool:
    chips = (str(root / "dev/accel"), f"{root / 'dev/vfio'}/")
    with suppress(OSError):
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                if os.readlink(descriptor).startswith(chips):
                    return True
    return False
