"""What each category of event means. This changes with the versions of torch.

Kineto lists them in libkineto/include/ActivityType.h. Old traces use other names.
"""

from __future__ import annotations

from tensorboard_multiprof.model import Kind, LinkKind

WHOLE_PROFILE = "trace"
"""The category of the one event that spans the recording."""
SYNCHRONISATION = "cuda_sync"
WAITS = {
    "Stream Wait Event": LinkKind.STREAM_WAIT,
    "Event Sync": LinkKind.EVENT_SYNC,
    "Stream Sync": LinkKind.STREAM_SYNC,
    "Context Sync": LinkKind.DEVICE_SYNC,
}
"""By the names of the events in that category."""

KINDS = {
    "": Kind.OPERATOR,
    "cpu_op": Kind.OPERATOR,
    "operator": Kind.OPERATOR,
    "user_annotation": Kind.OPERATOR,
    "runtime": Kind.RUNTIME,
    "kernel": Kind.KERNEL,
    "gpu_memcpy": Kind.MEMCPY,
    "memcpy": Kind.MEMCPY,
    "gpu_memset": Kind.MEMSET,
    "memset": Kind.MEMSET,
    "python_function": Kind.PYTHON,
    "cpu_instant_event": Kind.TIMELINE,
    SYNCHRONISATION: Kind.TIMELINE,
    "gpu_user_annotation": Kind.TIMELINE,
    "overhead": Kind.TIMELINE,
    WHOLE_PROFILE: Kind.TIMELINE,
    "external_correlation": Kind.TIMELINE,
    "cuda_event": Kind.TIMELINE,
    "xpu_sync": Kind.TIMELINE,
    # A library's own span around a collective. The kernels inside it have their own events.
    "collective_comm": Kind.TIMELINE,
    # Gaudi files both its bridge's host ranges and some of its engines' work under this.
    "hpu_op": Kind.TIMELINE,
    # Hardware counters, and the ranges that they were read over.
    "cuda_profiler_range": Kind.TIMELINE,
    "xpu_scope_profiler": Kind.TIMELINE,
    "mtia_counters": Kind.TIMELINE,
    "mtia_insight": Kind.TIMELINE,
}
COUNTED = frozenset(
    {name for name, kind in KINDS.items() if name and kind is not Kind.TIMELINE}
    | {"cuda_runtime", "cuda_driver"}
)
"""The categories whose events count in tables, so that losing one deserves a warning."""
TORCH_OPERATORS = ("cpu_op", "operator")
RUNTIME_SUFFIXES = ("_runtime", "_driver")

# MTIA has one category for all that its streams do. Names not listed here are kernels.
MTIA_DEVICE = "mtia_ccp_events"
MTIA_KINDS = {
    "dma_request": Kind.MEMCPY,
    "event_record": Kind.TIMELINE,
    "event_wait": Kind.TIMELINE,
}

DISTINCTIVE = frozenset(
    {name for name in KINDS if "_" in name} | {"kernel", "cuda_runtime", "cuda_driver", MTIA_DEVICE}
)
"""Spelled just so, these are torch's. Other tools also write `Operator`, `Runtime` or `Kernel`."""

LEGACY_HOST_PROCESS = "CPU functions"
# The legacy profiler repeats each operator in this process, timed by CUDA events.
LEGACY_DEVICE_PROCESS = "CUDA functions"

ROCM_CALL_PREFIX = "hip"

MEMORY = "[memory]"
MEMORY_NAMES = (MEMORY, "[OutOfMemory]")
BACKWARD_FLOWS = frozenset({"fwdbwd", "forward_backward"})
LAUNCH_FLOWS = frozenset({"ac2g", "async", "async_gpu", "async_cpu_to_gpu"})
"""Flows from a launch to its device work. They repeat the correlation ids, so they are skipped."""


def kind_of(category: str, name: str, process: str) -> Kind | None:
    """The kind of an event that has a length, or None if its category is unknown."""
    category = category.lower()
    if category == MTIA_DEVICE:
        return MTIA_KINDS.get(name, Kind.KERNEL)
    if not category and process == LEGACY_DEVICE_PROCESS:
        return Kind.TIMELINE
    if category.endswith(RUNTIME_SUFFIXES):
        return Kind.RUNTIME
    return KINDS.get(category)
