"""Sets up Python and glibc's heap for reading large traces."""

from __future__ import annotations

import sys
from contextlib import suppress

import numpy as np

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def _call_glibc(name: str, *arguments: int) -> None:
    # Python can be built without ctypes, and musl lacks these functions.
    with suppress(ImportError, OSError, AttributeError):
        if sys.platform == "linux":
            import ctypes

            getattr(ctypes.CDLL(None), name)(*arguments)


def tune_own_process() -> None:
    """Not for a user's process: the settings hold for all that runs in it."""
    # A helper thread needs the interpreter only for moments, and would wait 5 ms for each.
    sys.setswitchinterval(0.00005)
    # A reader's blocks should stay in the heap, or each would be mapped anew.
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 48 << 20)
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 32 << 20)
    # NumPy asks for huge pages for these, and the heap keeps that advice once they are freed.
    # The blocks then take a few page faults instead of thousands.
    _ = [np.empty(20 << 20, np.uint8) for _ in range(2)]
    # Larger arrays would leave holes in the heap.
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 6 << 20)
    # Or each helper thread would keep a heap of its own.
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def release_free_memory() -> None:
    _call_glibc("malloc_trim", 0)
