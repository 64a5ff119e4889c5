"""Keeps what a forked child inherits of torch's profiler from harming it."""

from __future__ import annotations

import ctypes
import functools
import os
import sys

import torch

from tensorboard_multiprof.record.job import torch_state
from tensorboard_multiprof.record.patches import Patches

_inherited = Patches()


@functools.cache
def let_children_exit() -> None:
    """Once Kineto has run, its destructor waits at exit for a thread that a child does not have.

    So a child ends right after Python's own shutdown, without the parent's C exit handlers.
    """
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "on_exit"):
        return
    on_exit, at_exit, end, flush = libc.on_exit, libc["__cxa_atexit"], libc._exit, libc.fflush

    def in_child() -> None:
        on_exit(end, None)
        at_exit(flush, None, None)  # Registered last, it runs first.

    os.register_at_fork(after_in_child=in_child)


def mute_inherited_profiler() -> None:
    """It would fill memory that nobody reads. Stopping it is slow, so that waits until needed."""
    torch._C._autograd._enable_record_function(False)
    _inherited.before(
        torch.autograd.profiler.profile, "_prepare_trace", lambda _: stop_inherited_profiler()
    )


def stop_inherited_profiler() -> None:
    """So that the child can run a profiler of its own."""
    if _inherited:
        _inherited.undo()
        torch_state.ensure_profiler_is_off()
        torch._C._autograd._enable_record_function(True)
