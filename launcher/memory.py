"""Keeps a process with dozens of threads small, and its garbage collector quiet."""

import ctypes
import gc
import platform

M_ARENA_MAX = -8  # see mallopt(3)


def keep_small() -> None:
    """Call it when the imports are done, and before the threads start."""
    gc.freeze()  # what was imported stays, so collections need not walk it
    gc.set_threshold(10_000)  # a step makes thousands of objects that need no collector to die
    # glibc would give threads heaps of their own, and each would stay as large as a zone's list.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
