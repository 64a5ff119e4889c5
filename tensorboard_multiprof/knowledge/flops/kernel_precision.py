"""The precision in which a matrix kernel multiplies, where its name tells."""

from __future__ import annotations

import re

from tensorboard_multiprof.knowledge.flops.work import Precision
from tensorboard_multiprof.knowledge.kernel_families import family_of, is_double_precision

# A name also gives the types of the result and the accumulator, so the narrowest comes first.
_SIGNS: tuple[tuple[Precision, str], ...] = (
    ("fp8", r"e4m3|e5m2|fp8|_f8|float8"),
    ("bf16", r"bf16|bfloat16|Cijk_[a-z]+_[a-z]+_B|nvjet_(sm\d+_)?t"),
    ("fp16", r"fp?16|half|h(gemm|cudnn|884|1688|16816)|Cijk_[a-z]+_[a-z]+_H|nvjet_(sm\d+_)?h"),
    ("tf32", r"tf32|s1688(gemm|[dw]grad|fprop)"),
    ("fp32", r"s(gemm|cudnn)|f32f32_f32f32|Cijk_[a-z]+_[a-z]+_S|<float"),
)


def kernel_precision(name: str) -> Precision | None:
    if is_double_precision(name):
        return "fp64"
    # Attention names the type of its cache, and Marlin that of its weights. Both widen them.
    is_widened = family_of(name) == "attention" or "marlin" in name.lower()
    signs = _SIGNS[1:] if is_widened else _SIGNS
    return next((each for each, sign in signs if re.search(sign, name, re.IGNORECASE)), None)
