"""What to try, given what a job already does. In these texts, backticks mark code."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from tensorboard_multiprof.knowledge.kernel_families import (
    family_of,
    is_amd_kernel,
    is_double_precision,
)
from tensorboard_multiprof.knowledge.roles import BACKWARD_MARKS, OPTIMIZER_MARKS, Role

Recurrence = Literal["at first", "sometimes", "always"]
"""In which steps something happens."""


@dataclass(frozen=True)
class Job:
    roles: frozenset[Role]
    """Those that any name in its profile has."""

    def has(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)

    @property
    def is_torch(self) -> bool:
        signs = Role.TENSOR_OPERATOR, Role.FRAMEWORK_KERNEL, Role.PROFILER_STEP, Role.DATA_LOADER
        return self.is_compiled or self.serves or self.has(*signs)

    @property
    def is_compiled(self) -> bool:
        return self.has(Role.COMPILED_REGION, Role.COMPILED_KERNEL)

    @property
    def serves(self) -> bool:
        return self.has(Role.SGLANG_STEP, Role.VLLM_STEP)

    @property
    def trains(self) -> bool:
        return self.has(*BACKWARD_MARKS, *OPTIMIZER_MARKS, Role.TRAINING_KERNEL)


_GRAPH_BREAKS = "`TORCH_LOGS=graph_breaks` shows where compiled code falls back to Python."
FOR_GRAPH_BREAKS = (
    f"{_GRAPH_BREAKS} Move `.item()`, printing and branches on a tensor's value out of the "
    "compiled function, or use `torch.where` or `torch.cond`. Then keep it so with "
    "`fullgraph=True`, which makes a break an error."
)


def _either(options: list[str]) -> str:
    *first, last = options
    return f"{', '.join(first)}{',' * (len(first) > 1)} or {last}" if first else last


def for_loading(job: Job, *, has_workers: bool, has_device: bool) -> str:
    if has_workers:
        return (
            "Raise `num_workers` while cores are free and set `persistent_workers=True`. If that "
            "is not enough, make each item cheaper: decode and resize ahead of time, or read from "
            "faster storage."
        )
    if not job.has(Role.DATA_LOADER):
        return (
            "Prepare the next batches in other processes or threads while this one is used, or "
            "make each cheaper: decode ahead of time, or read from faster storage."
        )
    if has_device:
        return "Load in parallel with `DataLoader(…, num_workers=4, pin_memory=True)`."
    return (
        "If cores are free, load in parallel with `DataLoader(…, num_workers=2)`. "
        "Otherwise do the costliest transforms ahead of time, or once for each batch."
    )


def for_small_kernels(job: Job) -> str:
    if job.serves and not job.has(Role.GRAPH_LAUNCH):
        return (
            "Let the server replay its steps as CUDA graphs: check that it is not set to run "
            "eagerly, and that it captures graphs for batches of this size."
        )
    options = ["raise the batch size" if job.is_torch else "give each launch more to do"]
    if job.is_compiled:
        options.append("compile the parts that still run eagerly")
    elif not job.serves:
        options.append("fuse with `torch.compile`" if job.is_torch else "fuse neighbours")
    if job.has(Role.GRAPH_LAUNCH):
        options.append("move more of the work into the graph that the job replays")
    elif job.has(Role.CUDA_CALL):
        options.append("replay a CUDA graph" + ' (`mode="reduce-overhead"`)' * job.is_torch)
    text = f"Give the device fewer, larger kernels: {_either(options)}."
    return f"{text} {_GRAPH_BREAKS}" if job.is_compiled else text


def for_small_operators(job: Job) -> str:
    if not job.is_torch:
        return "Give each call more to do, so that the code between calls counts for less."
    text = "Give each operator more to do: raise the batch size, or"
    if job.is_compiled:
        return f"{text} compile the parts that still run eagerly. {_GRAPH_BREAKS}"
    return f"{text} let `torch.compile` remove the Python between operators."


def for_host_pauses(job: Job, activity: str, recurrence: Recurrence) -> str:
    """`activity` is what the host is in during the longest."""
    if recurrence == "at first":
        return (
            "If the long pauses are start-up, such as compiling, loading kernels or a first "
            "allocation, warm up before recording. Otherwise cache that work, or move it to "
            "another process."
        )
    if Role.ALLOCATOR_CALL.matches(activity):
        return "Allocate memory once and reuse it." + job.is_torch * (
            " Remove calls to `empty_cache()`, and if memory is nearly full, try "
            "`PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`."
        )
    if recurrence == "sometimes":
        return (
            "Look for what the host does only now and then, such as logging, saving or garbage "
            "collection. Do it less often, or in another process."
        )
    return (
        "The pauses come back in step after step. Make that work cheaper, or launch the device's "
        "next work before it, so that the two overlap."
    )


def for_communication(job: Job, collective: str | None) -> str:
    """`collective` is spelt as by `collective_name`."""
    nearer = "keep the ranks that exchange most on one host"
    if collective == "barrier":
        return (
            "Remove the barrier, unless it guards something that the ranks share, such as a file."
        )
    if collective in ("all_gather", "reduce_scatter") and job.has(Role.SHARDED_DATA_PARALLEL):
        return (
            "Let FSDP prefetch the next layers, keep parameters gathered between forward and "
            "backward if memory allows, communicate in bf16, or shard within each host only."
        )
    if collective == "broadcast" and job.has(Role.DATA_PARALLEL):
        return "If the ranks' buffers need not agree in every step, set `broadcast_buffers=False`."
    if collective == "all_reduce" and job.has(Role.DATA_PARALLEL):
        return (
            "Communicate less often (accumulate gradients under `no_sync()`), send less (a bf16 or "
            "fp16 communication hook), or tune `bucket_cap_mb` so that more overlaps with backward."
        )
    if collective in ("all_reduce", "all_gather", "reduce_scatter") and not job.trains:
        return (
            f"If the model is split over these ranks, split it over fewer if it fits, or {nearer}."
        )
    if collective in ("all_to_all", "dispatch", "combine"):
        options = ["Split the batch, so that one part computes while another is exchanged"]
        return f"{_either([*options, 'even out what the ranks send', nearer])}."
    options = ["Start transfers earlier and wait for them later", "send a narrower type", nearer]
    if collective in ("all_reduce", "reduce_scatter"):
        options.insert(1, "accumulate gradients over several batches before reducing them")
    return f"{_either(options)}."


def for_reading_back(job: Job) -> str:
    how = "with `non_blocking=True`" if job.is_torch else "asynchronously into pinned memory"
    later = f"copy it {how} and read it a step later"
    if job.trains:
        return (
            f"Keep the value on the device: add it up there and read it every N steps, or {later}."
        )
    return f"Let the next step use the value on the device. If the host needs it too, {later}."


def for_blocking_copy(job: Job, copy: str, *, is_pageable: bool | None) -> str:
    """Of a copy that holds up the host. `copy` is its name."""
    is_download = Role.COPY_TO_HOST.matches(copy)
    if not job.is_torch:
        return "Copy asynchronously, with pinned memory on the host's side."
    if is_download:
        return "Copy into `torch.empty(…, pin_memory=True)`, with `non_blocking=True`."
    send = "`.to(device, non_blocking=True)`"
    if is_pageable is False:
        return f"The memory is pinned already, so copy without waiting: {send}."
    pin = "`DataLoader(…, pin_memory=True)`" if job.has(Role.LOADER) else "`.pin_memory()`"
    return f"Copy from pinned memory without waiting: {pin}, then {send}."


def for_exposed_copy(job: Job, copy: str, *, has_own_stream: bool) -> str:
    if Role.COPY_TO_DEVICE.matches(copy):
        less = "keep data on the device, or send a narrower type and convert it there"
        overlap = "Start the remaining copies early, pinned and on a stream of their own."
        if has_own_stream:
            overlap = "They have their own stream already: start them earlier, up to a step ahead."
        if job.has(Role.SHARDED_DATA_PARALLEL):
            less = f"if FSDP offloads parameters to the host, turn that off. Otherwise {less}"
        return f"Copy less: {less}. {overlap}"
    if Role.COPY_TO_HOST.matches(copy):
        overlap = "Go on computing" if has_own_stream else "Use another stream, and go on computing"
        return f"Reduce the data on the device before copying it back. {overlap} meanwhile."
    return "Work in place or on views, and reuse buffers, so that less is copied or cleared."


def for_tensor_cores(job: Job, kernel: str, generation: int | None, others_use_them: bool) -> str:
    """`generation` is the device's major compute capability."""
    is_convolution = family_of(kernel) == "convolution"
    sizes = f"Keep {'channel counts' if is_convolution else 'matrix sizes'} multiples of 8."
    if is_double_precision(kernel):
        return "This is float64. If the job allows it, compute in float32 or a 16-bit type."
    if re.search(r"(?i)half|fp16|bf16|bfloat|[_h]h?gemm|_hcudnn", kernel.replace("_gemm", "")):
        options = [] if "nhwc" in kernel.lower() else ["`channels_last`"]
        options.append("`torch.backends.cudnn.benchmark = True`")
        extra = f" Try {_either(options)}." if is_convolution and job.is_torch else ""
        return f"It has a 16-bit type already, so its shape may rule them out. {sizes}{extra}"
    has_tf32 = generation != 7 and not is_amd_kernel(kernel)
    if not job.is_torch:
        return f"Compute in a 16-bit type{', or allow TF32' * has_tf32}. {sizes}"
    text = 'Run under `torch.autocast("cuda", torch.bfloat16)`'
    if generation == 7:
        text = 'Run under `torch.autocast("cuda", torch.float16)`'
        text += ", with a `GradScaler`" * job.trains
    if others_use_them:
        text = f"Other kernels use them, but this part is float32. {text.replace('Run', 'Run it')}"
    if has_tf32:
        tf32 = 'torch.set_float32_matmul_precision("high")'
        if is_convolution:
            tf32 = "torch.backends.cudnn.allow_tf32 = True"
        text += f", or allow TF32 with `{tf32}`"
    return f"{text}. {sizes}"


def for_layout(job: Job, kernel: str) -> str:
    if not job.is_torch:
        return "Keep images and weights in the NHWC layout (`channels_last`) throughout."
    text = "Convert the model and its inputs with `.to(memory_format=torch.channels_last)`."
    if kernel.startswith("batched_transpose"):
        text += " On ROCm, also set `PYTORCH_MIOPEN_SUGGEST_NHWC=1`."
    return text


def for_unfused(job: Job) -> str:
    casts = "Avoid casts back and forth between types."
    if job.is_compiled:
        return f"These run outside the compiled code, so compile them too. {_GRAPH_BREAKS} {casts}"
    forms = "norms, activations and the optimizer" if job.trains else "norms and activations"
    return f"Fuse them with `torch.compile`, or use the fused forms of {forms}. {casts}"


def for_dominant_kernel(job: Job, kernel: str) -> str:
    family = family_of(kernel)
    is_narrow = re.search(r"(?i)half|f(p)?(16|8)|bfloat|e4m3", kernel)
    if family == "gemm":
        if re.search(r"(?i)gemv|mul_mat_vec", kernel):
            return "Reading the matrix limits it: batch the vectors, or use narrower weights."
        return f"Use {'' if is_narrow else 'a narrower type, or '}fewer and larger matrix products."
    if family == "convolution":
        options = [] if "nhwc" in kernel.lower() else ["`channels_last`"]
        options += [] if is_narrow else ["a narrower type"]
        return f"Try {_either([*options, 'a benchmark of the algorithms, as cuDNN offers'])}."
    if family == "attention":
        is_fused = re.search(r"(?i)flash|fmha|sdpa", kernel)
        return f"Shorten or pack the sequences{'' if is_fused else ', or try flash attention'}."
    if family == "copy":
        return (
            "Find the casts and layout changes behind it, and keep tensors in one type and layout."
        )
    if family in ("elementwise", "normalisation", "softmax", "reduction"):
        how = " (`torch.compile`)" if job.is_torch and not job.is_compiled else ""
        options = [] if Role.COMPILED_KERNEL.matches(kernel) else [f"fuse it with others{how}"]
        options += [] if is_narrow else ["use a narrower type"]
        return f"Memory usually limits such a kernel: {_either([*options, 'run it on less data'])}."
    return "Tune it first: Nsight Compute (`ncu`) tells whether memory or arithmetic limits it."


def for_dominant_function(labels: dict[str, str]) -> str:
    """Of an nnabla graph, whose profile names the extension that ran it."""
    half = '`get_extension_context("cudnn", type_config="half")`'
    if "cudnn" in labels.get("Extension", ""):
        return f"Give it smaller inputs or fewer channels, and if it is float32, try {half}."
    return (
        f"Give it smaller inputs or fewer channels. On a GPU, use cuDNN in half precision: {half}."
    )
