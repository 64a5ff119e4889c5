"""Keeps glibc's heap from holding memory that large arrays have left. Elsewhere it does nothing."""

from __future__ import annotations

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def keep_arrays_out_of_heap() -> None:
    """Only for our own processes: it changes every later allocation.

    By default glibc lets arrays of up to 32 MB into the heap. A reader's blocks should stay there,
    or each would be mapped anew.
    """
    if _libc and hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        _libc.mallopt(_M_TRIM_THRESHOLD, 16 << 20)


def release_free_memory() -> None:
    if _libc and hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
