"""What torch.compile's names tell: of its kernels, of its regions and of the frames it resumes."""

from __future__ import annotations

import re

from tensorboard_multiprof.common.patterns import compile_on_use

_FUSED_KERNEL = compile_on_use(r"triton_[a-z]{3}_fused_(\w{1,1000}?)_\d+(?:_\w*|\.kd)?$")
_OF_SEVERAL_WORDS = r"""
    (?:adaptive_|fractional_)?(?:avg|max)_(?:un)?pool\dd | as_strided(?:_scatter)?
    | (?:native_)?(?:batch|group|layer)_norm(?:_legit)?(?:_no_[a-z]+)? | prelu_kernel
    | (?:new_)?empty_(?:strided|permuted) | (?:fused_)?rms_norm | weight_norm(?:_interface)?
    | binary_cross_entropy | (?:nll|mse|l1|smooth_l1|huber)_loss(?:2d)? | kl_div | one_hot
    | (?:bitwise|logical)_(?:and|or|not|xor|left_shift|right_shift) | clamp_(?:min|max)
    | constant_pad_nd | (?:reflection|replication)_pad\dd | convert_element_type | device_put
    | (?:unsafe_(?:masked_)?)?index(?:_(?:add|copy|fill|put(?:_accumulate)?|reduce|select))?
    | embedding_(?:bag|dense) | (?:floor|true)_divide | grid_sampler(?:_\dd)? | leaky_relu
    | lift_fresh(?:_copy)? | linalg_(?:vector_norm|[a-z]+) | (?:foreach|special)_[a-z0-9]+
    | log_sigmoid | (?:log|safe)_softmax | low_memory_max_pool(?:2d)?(?:_offsets_to_indices)?
    | masked_(?:fill|scatter) | nan_to_num | native_dropout | new_(?:empty|full|ones|zeros)
    | pixel_(?:un)?shuffle | prepare_softmax_online | repeat_interleave | scalar_tensor
    | scaled_dot_product(?:_(?:flash|efficient|cudnn))?_attention | (?:scaled|int|grouped)_mm
    | flex_attention | scatter_(?:add|reduce) | (?:diagonal|select|slice)_scatter | diag_embed
    | (?:std|var)_mean | to_copy | unsafe_(?:view|split) | upsample_(?:nearest_exact\dd|[a-z]+\dd)
    | inductor_(?:lookup_seed|[a-z]+) | assert_(?:async|scalar|tensor_metadata)
    | (?:all_reduce|all_gather_into_tensor|reduce_scatter_tensor)(?:_coalesced)? | all_to_all_single
    | wait_tensor | fused_add_rms_norm | silu_and_mul | rotary_embedding | view_as_(?:complex|real)
"""
# Compiling it takes 3 ms, which only a profile with such kernels should pay.
_OPERATOR = (
    rf"(?x)(_{{0,2}}(?:{_OF_SEVERAL_WORDS}|[A-Za-z0-9]+)"
    r"(?:_(?:forward|backward|data|like|functional|with_[a-z]+))*(?:_$)?)(?:_|$)"
)
_PARTIAL_ACCESS = compile_on_use(
    r"embedding|index|gather|scatter|slice|select|split|strided|nll_loss"
)

_COMPILE_ID = compile_on_use(r"(?:Region: |compile_id=)((?:![\d/]*?)?\d+/(\d{1,9}))(?![\d/])")
_RESUMED = compile_on_use(r"(?:torch_dynamo_resume_in_|<resume in )(.+?)(?:_at_\d+|>)$")


def fused_operators(kernel: str) -> list[str]:
    """Empty unless Inductor named the kernel after them.

    It joins their sorted names with underscores, which the names also hold. So known names are
    kept whole, and a word that breaks the order belongs to the name before it.
    """
    found = _FUSED_KERNEL.match(kernel)
    names: list[str] = []
    for name in re.findall(_OPERATOR, found[1]) if found else ():
        if names and name.startswith("_") and not names[-1].startswith("_"):
            # Names that begin with one sort first, so it ends a name such as `copy_`.
            names[-1] += "_"
            name = name[1:]
        names.append(name)
        while len(names) > 1 and names[-1] < names[-2]:
            names[-2:] = ["_".join(names[-2:])]
    return names


def touches_whole_tensors(kernel: str) -> bool:
    """False where it may take a few rows of a large table or cache, or its name does not tell."""
    operators = fused_operators(kernel)
    return bool(operators) and not any(map(_PARTIAL_ACCESS.search, operators))


def compile_id(name: str) -> tuple[str, int] | None:
    """Of a region or a compiler's mark: such as `3/1`, and how often 3 was compiled before."""
    found = _COMPILE_ID.search(name)
    return (found[1], int(found[2])) if found else None


def resumed_function(function: str) -> str | None:
    """The user's function, if this is the part of it that Dynamo runs after a graph break."""
    found = _RESUMED.match(function)
    return found and (resumed_function(found[1]) or found[1])
