"""Keeps the allocator from handing a training step's large tensors back to the system."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


def keep_freed_memory() -> None:
    """Makes glibc reuse large freed blocks, for the rest of the process.

    By default it maps each one afresh, so every step pays a page fault for each 4 KB of logits and gradients.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)
