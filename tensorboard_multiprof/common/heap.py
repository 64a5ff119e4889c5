"""Keeps glibc's heap from holding memory that large arrays have left. Elsewhere it does nothing."""

from __future__ import annotations

import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _call_glibc(name: str, *arguments: int) -> None:
    # Python can be built without ctypes, and musl lacks these functions.
    with suppress(ImportError, OSError, AttributeError):
        if sys.platform == "linux":
            import ctypes

            getattr(ctypes.CDLL(None), name)(*arguments)


def keep_arrays_out_of_heap() -> None:
    """Only for our own processes: it changes every later allocation.

    By default glibc lets arrays of up to 32 MB into the heap. A reader's blocks should stay there,
    or each would be mapped anew.
    """
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 4 << 20)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 16 << 20)


def release_free_memory() -> None:
    _call_glibc("malloc_trim", 0)
