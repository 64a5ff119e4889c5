"""What an operator does, in words that torch and nnabla share."""

from __future__ import annotations

import re

from tensorboard_multiprof.knowledge.roles import Role

UNCLASSIFIED = "unclassified"

# Searched in the name without prefix, case and underscores. The first that fits wins.
_FAMILIES = {
    "attention": r"attention",
    "convolution": r"conv(olution|\dd|transpose|depthwise|tbc)",
    "recurrent": r"lstm|gru|rnn",
    "loss": r"loss|crossentropy|squarederror|absoluteerror|kldiv|klmultinomial",
    "normalisation": r"(batch|layer|group|instance|rms|weight|spectral)norm",
    "pooling": r"pool",
    "embedding": r"^embed",
    "matrix multiply": r"affine$|linear$|matmul|^(add|badd)?b?m[mv]$|^einsum$|^dot$|scaledmm",
    "activation": r"^(leaky|p|c|r)?relu|^[cgs]?elu|silu|swish|mish|sigmoid|tanh|soft(max|plus|sign)"
    r"|^threshold|^glu",
    "dropout": r"dropout",
    "reduction": r"^(sum|mean|a?max|a?min|prod|var|std|norm|argm(ax|in)|cumsum|linalgvectornorm)$",
    "elementwise": r"^(foreach)?(r?(add|sub|mul|div|pow)(2|n|scalar|cmul|cdiv)?|exp|log|abs|neg"
    r"|r?sqrt|where|clamp(min|max)?|m(ax|in)imum(2|scalar)?|maskedfill)$",
    "copy and reshape": r"^(cat|concatenate|stack|split|slice|reshape|view|flatten|transpose|t"
    r"|permute|contiguous|clone|copy|to|tocopy|pad|broadcast|expand|identity)$",
}


def function_family(name: str) -> str:
    """Of a graph's function, such as `BatchNormalization`, or an operator without its `aten::`."""
    plain = name.replace("_", "").lower().removesuffix("backward")
    return next((f for f, pattern in _FAMILIES.items() if re.search(pattern, plain)), UNCLASSIFIED)


def operator_family(name: str) -> str:
    """Of a recorded range. One that the user named, such as `conv_block`, has no family."""
    if Role.TENSOR_OPERATOR.matches(name):
        return function_family(name.removeprefix("aten::"))
    if name.startswith("Optimizer."):
        return "optimizer"
    return "data loading" if Role.LOADER.matches(name) else UNCLASSIFIED
