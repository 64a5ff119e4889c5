"""What a kernel's name tells: the kind of work, and whether Tensor Cores do it.

"Tensor Cores" also stands for AMD's Matrix Cores. This knowledge ages with every library release.
"""

from __future__ import annotations

import functools
import re
from typing import Literal

from tensorboard_multiprof.knowledge.kernel_names import parse_kernel_name
from tensorboard_multiprof.knowledge.roles import Role

Family = Literal[
    "gemm",
    "convolution",
    "attention",
    "normalisation",
    "softmax",
    "pooling",
    "reduction",
    "elementwise",
    "indexing",
    "sorting",
    "copy",
    "communication",
    "other",
]

MATRIX_FAMILIES: tuple[Family, ...] = ("gemm", "convolution", "attention")

# Searched in the lower-case name, in this order.
_FAMILY_PATTERNS: tuple[tuple[Family, str], ...] = (
    # Inductor names a fused kernel after all that it came from, so only its prefix is sure.
    ("elementwise", r"^triton_(poi|for)_"),
    ("normalisation", r"^triton_(red|per)_.*(_norm|rsqrt)"),
    ("softmax", r"^triton_(red|per)_.*softmax"),
    ("reduction", r"^triton_(red|per|spl)_"),
    ("copy", r"reshape_and_cache|store_kvcache|nchwtonhwc|nhwctonchw|catarray"),
    ("indexing", r"index_elementwise|scatter_gather|kv_indices"),
    ("elementwise", r"elementwise_(kernel|grid)|multi_tensor_apply|rotary|\brope|_rope"),
    ("attention", r"flash_?(fwd|bwd|attn)|fmha|attention|attn|sdpa|with(paged|ragged)?kvcache"),
    (
        "convolution",
        r"conv(?!er)|[dw]grad(?![a-z])|fprop|winograd|(\d|_[sh]|_[sh]\d+)cudnn_|igemm_(fwd|bwd|wrw)"
        r"|implicit_?gemm|im2col|col2im|vol2col|col2vol|cask_cudnn|^fft\dd_",
    ),
    (
        "gemm",
        r"(?<!fb)gemm|gemv|matmul|nvjet|^cijk_|(^|_)(add|b|scaled_)?mm(_|$)|xmma|marlin"
        r"|splitkreduce|reducesplitk|wvsplitk|mul_mat|^triton_tem_|^epilogue::impl",
    ),
    (
        "normalisation",
        r"(batch|layer|group|instance|rms)_?norm|(^|::)bn_(fw|bw)|gammabeta|rowwisemoments",
    ),
    ("softmax", r"softmax"),
    ("pooling", r"(max|avg|average)_?pool|pooling"),
    ("sorting", r"sort|topk|top_k"),
    ("indexing", r"index|indices|gather|scatter|embedding|_embs_"),
    ("copy", r"copy|transpose|permute|memset|memcpy|shuffleintensor|swapdimension"),
    ("reduction", r"reduce|scan|cumsum|nll_?loss|nllcriterion|(^|_)(sum|mean|argmax|max|min)_"),
    (
        "elementwise",
        r"elementwise|pointwise|dropout|act_and_mul|silu|gelu|relu|quantiz|_quant_|clamp|fill"
        r"|^cast_|fp8_?rowwise|subtensorop|scalepackedtensor|^scal_kernel|_gpu_dt_"
        r"|^([ub][a-z]{3,7}|affine|const_set|[gl][te])_(b?f16|f32|f64|u32)$",  # candle
    ),
)

# These run beside a matrix product, to prepare its operands or add up its parts.
_AUXILIARY = (
    r"splitkreduce|reducesplitk|offsetskernel|im2col|col2im|vol2col|col2vol|^fft\dd_"
    r"|winograd_nonfused::|generatewinograd|reduce_wgrad|^epilogue::impl|postgsu|finalize"
    r"|combine|reduce_kernel|dot_do_o|convert_dq|clear_dkv|bwd(pre|post)process"
    r"|merge_attn|init_device_workspace"
)
_WITHOUT_TENSOR_CORES = (
    r"ffma|simt|f32f32_f32f32|gemv|gemmk1|gemmsn|_engine$|_engine_n|depthwise|naive_conv"
    r"|(?<![a-z])[sdcz](gemm|cudnn)|_g?[cz]gemm|(maxwell|pascal|volta|turing)_h(gemm|cudnn)"
    r"|plicit_convolve|fmha_cutlass[fb]_(f32_.*_sm(50|70|75)|.*_sm50)"
)
_WITH_TENSOR_CORES = (
    r"nvjet|xmma|tensorop|wmma|gmma|[hi]mma|mfma|xdl|_gtcx|marlin|tcgen05"
    r"|(?<![a-z0-9])[shdi](884|1688|16816|8816|16832|16864|161616)"
    r"|flash_?(fwd|bwd|attn)|fmha|sdpa_sm\d|^bmm_.*_m\d+x\d+x\d+"
    r"|cutlass3x_sm|gemm.*sm(90|100|120)|sm(90|100|120).*gemm"
)


def _searched_text(name: str) -> str:
    """The function's name in lower case. The types in a signature would match other families."""
    parsed = parse_kernel_name(name)
    return (name if parsed.is_wrapper else parsed.function or name).lower()


@functools.lru_cache(maxsize=1 << 14)
def family_of(name: str) -> Family:
    if Role.COLLECTIVE_KERNEL.matches(name):
        return "communication"
    text = _searched_text(name)
    return next((family for family, sign in _FAMILY_PATTERNS if re.search(sign, text)), "other")


@functools.lru_cache(maxsize=1 << 14)
def is_matrix_work(name: str) -> bool:
    """Whether the kernel multiplies matrices, which is what Tensor Cores can do."""
    return family_of(name) in MATRIX_FAMILIES and not re.search(_AUXILIARY, _searched_text(name))


@functools.lru_cache(maxsize=1 << 14)
def uses_tensor_cores(name: str) -> bool | None:
    """None where it is not matrix work, or the name cannot tell."""
    if not is_matrix_work(name):
        return None
    text = _searched_text(name)
    if text.startswith("cijk_"):
        # Tensile writes the matrix instruction, if there is one, right after the macro tile.
        after_tile = re.search(r"_mt\d+x\d+x\d+_([a-z]{2})", text)
        return after_tile[1] == "mi" if after_tile else None
    if re.search(_WITHOUT_TENSOR_CORES, text):
        return False
    return True if re.search(_WITH_TENSOR_CORES, text) else None


def tensor_core_flag(name: str) -> bool | None:
    """As `uses_tensor_cores`, but False for work that is known to multiply no matrices."""
    if is_matrix_work(name) or family_of(name) == "other":
        return uses_tensor_cores(name)
    return False


def rounds_float32_to_tf32(name: str) -> bool:
    """NVIDIA's Tensor Cores do. AMD's Matrix Cores do only in kernels that Tensile marks `MX`."""
    if is_amd_kernel(name):
        return bool(re.search(r"Cijk_\w+?_SB?(_GB)?_MX_", name))
    return bool(uses_tensor_cores(name))


def is_amd_kernel(name: str) -> bool:
    """Of matrix kernels: those of Tensile, MIOpen, Composable Kernel and AITER."""
    return bool(re.search(r"(?i)^cijk_|mfma|xdl|_gtcx|\bck::|_ZN2ck|ck_tile|aiter", name))


def is_double_precision(name: str) -> bool:
    return bool(re.search(r"(?i)(?<![a-z])[dz]gemm|f64|<double", name))


def could_use_tensor_cores(name: str) -> bool:
    """Whether it does without them, though another type would move its work there."""
    # These are bound by memory, so no library has a Tensor Core form of them.
    return uses_tensor_cores(name) is False and not re.search(r"(?i)gemv|depthwise", name)


def generation_of(name: str) -> int | None:
    """The major compute capability that a library kernel is named after, if before Ampere."""
    return {"maxwell": 5, "pascal": 6, "volta": 7, "turing": 7}.get(name.partition("_")[0])


def is_layout_transpose(name: str) -> bool:
    """cuDNN and MIOpen run these around a convolution whose tensors have the other layout."""
    return bool(re.search(r"nchwtonhwc|nhwctonchw|^batched_transpose_\d", _searched_text(name)))


def is_unfused_elementwise(name: str) -> bool:
    """Whether it is torch's eager kernel for one operator. Those for many tensors are fused."""
    is_eager = "at::native::" in name and "multi_tensor_apply" not in name
    return is_eager and family_of(name) == "elementwise"
