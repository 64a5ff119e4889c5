"""Which kind of parallelism a process group's description, or the caller of a collective, tells."""

from __future__ import annotations

import re
from typing import Literal

Parallelism = Literal["tensor", "data", "expert", "pipeline", "context"]

# Megatron's, in capitals. A group that spans several kinds, such as its `MODEL_PARALLEL_GROUP` or
# `TENSOR_AND_DATA_PARALLEL_GROUP`, is of none.
_MEGATRON: dict[Parallelism, str] = {
    "tensor": r"(EXPERT_TENSOR|TENSOR_MODEL)_PARALLEL_GROUP",
    "data": r"((INTRA|INTER)_PARTIAL_)?(EXPERT_)?DATA_PARALLEL_GROUP(_WITH_CP)?(_GLOO)?",
    "expert": r"EXPERT_MODEL_PARALLEL_GROUP",
    "pipeline": r"PIPELINE_MODEL_PARALLEL_GROUP",
    "context": r"(HIERARCHICAL_)?CONTEXT_PARALLEL_GROUPS?",
}
# DeviceMesh writes `mesh_` and the name of the dimension. vLLM and SGLang write `tp:device`.
_SHORT: dict[Parallelism, str] = {
    "tensor": r"(moe_|attn_|attention_|e)?tp|tensor(_parallel)?",
    "data": r"(moe_|d|e?fs|hs)?dp|(dp_)?(shard|replicate)(_cp|_mod_ep|_in_ep)?|dp_cp"
    r"|data(_parallel)?",
    "expert": r"(moe_)?ep|expert(_parallel)?",
    "pipeline": r"pp|pipeline(_parallel)?",
    "context": r"(attn_|d|p)?cp|context(_parallel)?",
}

# Only ranges that hold nothing but their own collectives. `DistributedDataParallel.forward`, for
# one, also holds those of the model inside it.
_CALLERS: dict[Parallelism, str] = {
    "data": r"^FSDP::|^FullyShardedDataParallel\._|: torch::autograd::AccumulateGrad$",
    "tensor": r"^_(ReduceFrom|CopyTo|GatherFrom|ScatterTo)ModelParallelRegion"
    r"|^LinearWithGradAccumulationAndAsyncCommunication|^_VocabParallelCrossEntropy"
    r"|^vllm::all_reduce$|^sglang::(in|out)place_all_reduce$",
}
CALLER_PATTERN = "|".join(_CALLERS.values())
MESH_CALLER_PATTERN = r"^(Nested)?Redistribute(Backward)?$"

_EXPERT_COLLECTIVES = ("dispatch", "combine")


def described_parallelism(description: str | None) -> Parallelism | None:
    text = description or ""
    for kind, short in _SHORT.items():
        if re.fullmatch(rf"(?i){_MEGATRON[kind]}|(mesh_)?({short})(:(device|cpu))?", text):
            return kind
    return None


def caller_parallelism(caller: str) -> Parallelism | None:
    return next((kind for kind, pattern in _CALLERS.items() if re.search(pattern, caller)), None)


def collective_parallelism(name: str) -> Parallelism | None:
    """An all-to-all tells nothing: it also serves sequence parallelism and sharded embeddings."""
    return "expert" if name in _EXPERT_COLLECTIVES else None
