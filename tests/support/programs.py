"""Outside programs that some tests need."""

import os
import shutil

import pytest


def need(program, how, path=None):
    """The program's path. Without it a test skips, saying `how` to get it, but fails in CI."""
    found = shutil.which(program) or (path and shutil.which(program, path=path))
    if not found:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{program} is not installed: {how}")
    return found
