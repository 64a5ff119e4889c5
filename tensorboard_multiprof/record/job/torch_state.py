"""What torch is doing just now, which decides whether its profiler may be started or stopped."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import traceback
import weakref
from collections.abc import Callable
from typing import Any

import torch

from tensorboard_multiprof.record.interruptions import hide_from_compiler
from tensorboard_multiprof.record.patches import Patches

# Python code in these is often called by an operator.
_INSIDE_OPERATOR = tuple(os.path.join(torch.__path__[0], part) for part in ("autograd", "_ops"))
_graphs_in_capture: weakref.WeakSet[object] = weakref.WeakSet()


def uses_gpu() -> bool:
    return bool(torch.cuda.is_initialized())  # type: ignore[no-untyped-call]


def may_have_gpu() -> bool:
    """The profiler wakes CUDA, after which the job could no longer choose its devices or fork."""
    if torch.version.cuda is None and torch.version.hip is None:
        return False
    # A count of -1, as with MIG or on Windows, means unknown.
    return torch.version.hip is not None or torch.cuda._device_count_nvml() != 0


def follow_graph_captures(patches: Patches) -> None:
    patches.before(torch.cuda.CUDAGraph, "capture_begin", _graphs_in_capture.add)
    patches.before(torch.cuda.CUDAGraph, "capture_end", _graphs_in_capture.discard)


def _is_tracing() -> bool:
    """As in `torch.jit.trace`, `torch.export` and parts of `torch.compile`."""
    core: Any = torch._C
    keys = getattr(core, "_TorchDispatchModeKey", None)  # Since torch 2.2.
    modes = (keys.PROXY, keys.FAKE) if keys else ()
    return (
        core._get_tracing_state() is not None
        or any(core._get_dispatch_mode(key) is not None for key in modes)
        or core._dispatch_tls_is_dispatch_key_included(core.DispatchKey.PreDispatch)
    )


def may_change_profiler() -> bool:
    # The autograd engine puts the profiler's state back as it was, undoing any change.
    if torch._C._current_graph_task_id() != -1:
        return False
    # Opening or closing a range is an operator, which would enter a graph that is being traced.
    if _is_tracing():
        return False
    # Stopping synchronises the device, which fails a CUDA graph capture on any thread.
    return not (_graphs_in_capture or (uses_gpu() and torch.cuda.is_current_stream_capturing()))


def wait_for_gpus() -> None:
    """For those in use alone: synchronising another GPU would give the job a context on it."""
    for index in range(torch.cuda.device_count()) if uses_gpu() else ():
        if torch._C._cuda_hasPrimaryContext(index):  # type: ignore[attr-defined]
            # After a CUDA error every call fails. The job has that error; we still have a trace.
            with contextlib.suppress(RuntimeError):
                torch.cuda.synchronize(index)


def ensure_profiler_is_off() -> None:
    """A process that exits with the profiler on crashes."""
    if torch._C._autograd._profiler_enabled():
        torch._C._autograd._disable_profiler()


def is_inside_operator() -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.startswith(_INSIDE_OPERATOR) for frame, _ in frames)


def before_module_calls(patches: Patches, action: Callable[[], None]) -> None:
    """torch's global forward hooks would make `torch.compile(model)` warn, and change its graph."""

    is_compiling = getattr(torch.compiler, "is_dynamo_compiling", torch._utils.is_compiling)

    class Hook:
        """Replaces `Module._compiled_call_impl`, usually None, which every call reads first."""

        def __get__(self, module: object, owner: object = None) -> None:
            if is_compiling():
                return
            if sys._getframe(1).f_code.co_name == "_wrapped_call_impl":
                action()

    hide_from_compiler(Hook.__get__)
    patches.replace(torch.nn.Module, "_compiled_call_impl", Hook())


def before_compilations(patches: Patches, action: Callable[[], None]) -> None:
    """The compiler is slow to import, so it is patched only once the job asks for it."""

    @functools.cache
    def patch_compiler() -> None:
        with contextlib.suppress(ImportError, KeyError):
            from torch._dynamo.callback import CompilationCallbackHandler

            patches.before(CompilationCallbackHandler, "run_start_callbacks", lambda _: action())

    patches.before(torch, "compile", lambda *_: patch_compiler())
