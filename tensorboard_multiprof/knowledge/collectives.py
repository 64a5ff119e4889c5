"""What collectives and their element types are called, and what each kind of collective does."""

from __future__ import annotations

from tensorboard_multiprof.common.patterns import compile_on_use

UNNAMED = "unknown"

_KERNELS = (
    r"(?<![a-z])([nrhxu]|ms|one)ccl|(nv|roc)shmem",  # hccl is MTIA's and Ascend's, xccl Intel's
    r"multimem_all_|cross_device_reduce|_shot_all_reduce",
    r"(one|two)_?shot_?allreduce|allreduce_fusion_kernel|quickreduce(::|\d)",
    r"userbuffers_",  # Transformer Engine's, for tensor parallelism
    # Expert parallelism: DeepEP, HybridEP, MoRI, TensorRT-LLM and pplx. ROCm leaves names mangled.
    r"(deep|hybrid)_ep(::|\d)|(?<![a-z])ep(dispatch|combine)|moe_?a2a|moe_?alltoall",
    r"a2a_(dispatch|combine)_|\(anonymous namespace\)::(dispatch|combine)kernel<",
)
# Inductor names a compute kernel after all the operators around it, collectives included.
KERNEL_PATTERN = rf"(?is)^(?!triton_(poi|red|per|tem)_).*?({'|'.join(_KERNELS)})"
LAUNCHER_PATTERN = r"^([nrhx]ccl|gloo):|^symm_mem::|^(NCCL:)?nccl[A-Z]"

TITLE_WITH_PEER = compile_on_use(r"\w+ccl:(?:send|recv) [0-9]+(?:->|<-)([0-9]{1,9})$")
OPERATOR_WITH_PEER = compile_on_use(r"c10d::(?:send|recv_)$")
_PEER_INPUT = compile_on_use(r'\["", "", "([0-9]{1,9})"')
_WHOLE_LIST = compile_on_use(r"\[[0-9]{1,9}(, ?[0-9]{1,9})*\]")

# Looked for in this order, in a name without underscores and in lower case.
_SPELLINGS = {
    "allreduce": "all_reduce",
    "crossdevicereduce": "all_reduce",
    "reducescatter": "reduce_scatter",
    "allgather": "all_gather",
    "alltoall": "all_to_all",
    "broadcast": "broadcast",
    "bcast": "broadcast",
    "barrier": "barrier",
    "dispatch": "dispatch",
    "combine": "combine",
    "sendrecv": "send_recv",
    "send": "send",
    "recv": "recv",
    "reduce": "reduce",
    "gather": "gather",
    "scatter": "scatter",
}

SYNCHRONISING = frozenset({"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier"})
"""No rank can finish one of these before every rank has begun it."""
POINT_TO_POINT = frozenset({"send", "recv", "send_recv"})
"""These involve only some ranks of their group."""
SAME_SIZE_EVERYWHERE = frozenset(
    {"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"}
)

COLLECTS_PIECES = frozenset({"all_gather", "gather", "scatter"})
"""The first input of one of these is one rank's piece of the array."""

_ELEMENT_NAMES = {
    1: "bool byte char signedchar unsignedchar int8 uint8",
    2: "half bfloat16 float16 short shortint shortunsignedint int16 uint16",
    4: "float float32 int unsignedint int32 uint32",
    8: "double float64 long longint longlong int64 uint64 complexfloat complex<float>",
    16: "complexdouble complex<double>",
}
_ELEMENT_BYTES = {name: size for size, names in _ELEMENT_NAMES.items() for name in names.split()}


def collective_name(text: str | None) -> str | None:
    """One spelling for `_allgather_base`, `nccl:all_gather` and `ncclDevKernel_AllGather_RING`."""
    plain = (text or "").lower().replace("_", "")
    return next((name for spelling, name in _SPELLINGS.items() if spelling in plain), None)


def peer_in_group(name: str, input_values: str | None) -> int | None:
    """The other end of a send or a receive, as a rank within its process group."""
    is_operator = OPERATOR_WITH_PEER.match(name)
    found = _PEER_INPUT.match(input_values or "") if is_operator else TITLE_WITH_PEER.match(name)
    return int(found[1]) if found else None


def group_ranks(text: str | None) -> list[int]:
    """Empty for a long list, whose middle torch leaves out."""
    is_whole = text and _WHOLE_LIST.fullmatch(text)
    return [int(rank) for rank in text[1:-1].split(",")] if text and is_whole else []


def element_bytes(dtype: str | None) -> int | None:
    plain = (dtype or "").lower().removeprefix("c10::").replace(" ", "")
    return 1 if plain.startswith("float8") else _ELEMENT_BYTES.get(plain)


def bus_factor(name: str, group_size: int | None) -> float | None:
    """Bus bandwidth over algorithm bandwidth, as NVIDIA's nccl-tests computes it."""
    if name in ("broadcast", "reduce", "send", "recv"):
        return 1.0
    if not group_size or name not in (SYNCHRONISING | COLLECTS_PIECES) - {"barrier"}:
        return None
    return (2 if name == "all_reduce" else 1) * (group_size - 1) / group_size
