"""Keeps a process with dozens of threads small, and its garbage collector quiet."""

import ctypes
import gc
import platform

M_ARENA_MAX = -8  # see mallopt(3)


def share_one_heap() -> None:
    """Makes all threads use one heap. With one each, every heap would stay as large as a zone's list.

    Call it before gRPC starts its threads: a heap that exists is used from then on.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def settle_garbage_collector() -> None:
    gc.freeze()  # what was imported stays, so collections need not walk it
    gc.set_threshold(10_000)  # a step makes thousands of objects that need no collector to die
