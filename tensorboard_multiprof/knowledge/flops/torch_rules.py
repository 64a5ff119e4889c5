"""The work of torch's operators, from the arguments that the profiler records."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import msgspec

from tensorboard_multiprof.knowledge.flops.work import (
    UNCOUNTABLE,
    Precision,
    Work,
    convolution_flops,
    convolved_size,
    work_of,
)
from tensorboard_multiprof.model import Details

_PRECISIONS: dict[str, Precision] = {
    "double": "fp64",
    "float": "fp32",
    "c10::Half": "fp16",
    "c10::BFloat16": "bf16",
    "signed char": "int8",
}


def _decoded(text: str | None) -> list[Any]:
    return msgspec.json.decode(text, type=list[Any]) if text else []


class Call:
    """The recorded arguments of one call, by position."""

    def __init__(self, details: Details) -> None:
        self._shapes = _decoded(details.shapes)
        self._types = _decoded(details.input_types)
        self._values = _decoded(details.input_values)

    def shape(self, position: int) -> list[int]:
        shape = self._shapes[position]
        if not isinstance(shape, list) or any(type(n) is not int or n < 0 for n in shape):
            raise ValueError("not the shape of one tensor")
        return shape

    def optional_elements(self, position: int) -> int:
        """An absent tensor is recorded with an empty shape."""
        return prod(self.shape(position)) if any(self._shapes[position : position + 1]) else 0

    def type_name(self, position: int) -> str:
        return str(self._types[position]) if position < len(self._types) else ""

    def precision(self, position: int) -> Precision | None:
        name = self.type_name(position)
        return "fp8" if name.startswith("c10::Float8") else _PRECISIONS.get(name)

    def value(self, position: int) -> Any:
        return msgspec.json.decode(str(self._values[position]).lower())

    def is_causal(self, position: int) -> bool:
        """The argument is a flag, or the number of a kind of causal mask."""
        return self._values[position : position + 1] in (["True"], ["1"], ["2"])

    def per_dimension(self, position: int, dimensions: int) -> list[int]:
        values = msgspec.convert(self.value(position), list[int])
        return values * dimensions if len(values) == 1 else values


def _elementwise(call: Call) -> Work:
    return Work(flops=work_of(prod(call.shape(0)), 0, None).flops)


def _product(call: Call, *, first: int, summed: bool = False) -> Work:
    """`first` is the position of the left matrix. What stands before it is added to the result."""
    left, right = call.shape(first), call.shape(first + 1)
    *batch, rows, inner = left
    *right_batch, right_inner, columns = right
    if (batch, inner) != (right_batch, right_inner):
        raise ValueError("these matrices have no product")
    result = rows * columns * (1 if summed else prod(batch))
    elements = prod(left) + prod(right) + result + (call.optional_elements(0) if first else 0)
    return work_of(2 * prod(left) * columns, elements, call.precision(first))


def _grouped_product(call: Call, *, offsets: int) -> Work:
    """Offsets share out an operand of two dimensions among the groups, so it is used once."""
    left, right = call.shape(0), call.shape(1)
    if len(left) == len(right) == 3:
        return _product(call, first=0)
    (rows, inner), (right_inner, columns) = left[-2:], right[-2:]
    if inner != right_inner:
        raise ValueError("these matrices have no product")
    # If both are shared out, along the inner dimension, each group has a whole result.
    results = call.optional_elements(offsets) if len(left) == len(right) else 1
    elements = prod(left) + prod(right) + results * rows * columns
    return work_of(2 * rows * inner * columns, elements, call.precision(0))


def _quantised(call: Call, *, rule: Callable[[Call], Work]) -> Work:
    """The result has another type than the inputs, so the bytes are not known."""
    # An element of this type holds two numbers along the inner dimension.
    packed = 2 if call.type_name(0).endswith("_x2") else 1
    work = work_of(packed * rule(call).flops, 0, call.precision(0))
    return msgspec.structs.replace(work, moved_bytes=None)


def _convolve(
    call: Call,
    *,
    transposed: bool = False,
    bias: int | None = 2,
    geometry: tuple[int, int, int | None] = (3, 4, 5),
) -> Work:
    """Input and weight come first. `geometry` has the positions of stride, padding and dilation."""
    source, weight = call.shape(0), call.shape(1)
    window = weight[2:]
    batch, _, *size = source if len(source) == len(weight) else [1, *source]
    stride, padding, dilation = (
        call.per_dimension(at, len(window)) if at else [1] * len(window) for at in geometry
    )
    if transposed:
        extra = call.per_dimension(7, len(window))
        channels = weight[1] * int(call.value(8))
        extent = [
            (length - 1) * step - 2 * pad + spacing * (taps - 1) + more + 1
            for length, step, pad, spacing, taps, more in zip(
                size, stride, padding, dilation, window, extra, strict=True
            )
        ]
    else:
        channels, extent = weight[0], convolved_size(size, window, stride, padding, dilation)
    flops = convolution_flops(batch, size if transposed else extent, weight)
    inputs = prod(source) + prod(weight) + (call.optional_elements(bias) if bias else 0)
    return work_of(flops, inputs + batch * channels * prod(extent), call.precision(0))


def _any_convolution(call: Call) -> Work:
    return _convolve(call, transposed=bool(call.value(6)))


def _convolution_backward(call: Call) -> Work:
    gradient, source, weight = call.shape(0), call.shape(1), call.shape(2)
    of_input, of_weight, _ = map(bool, call.value(10))
    positions = (source if call.value(7) else gradient)[2:]
    # Either gradient costs what the forward pass did. It reads one of the two and writes the other.
    passes = of_input + of_weight
    elements = prod(gradient) + passes * (prod(source) + prod(weight))
    flops = passes * convolution_flops(source[0], positions, weight)
    return work_of(flops, elements, call.precision(0))


def _heads_first(call: Call, shape: list[int], offsets: int, longest: int) -> list[int]:
    """The kernels' own operators have tokens before heads, and may pack a batch's sequences."""
    *batch, tokens, heads, width = shape
    if not (boundaries := call.optional_elements(offsets)):
        return [*batch, heads, tokens, width]
    sequences = boundaries - 1
    if sequences > 1 and tokens != sequences * call.value(longest):
        raise ValueError("the lengths of the sequences are not recorded")
    return [sequences, heads, tokens // sequences, width]


def _attention(
    call: Call, *, causal: int, backward: bool = False, offsets: int | None = None
) -> Work:
    """As in torch, a mask takes nothing off the count.

    `causal` is the position of that argument. From `offsets` on stand where the queries' and the
    keys' sequences begin, then the longest of each.
    """
    query, key, value = (call.shape(at + backward) for at in range(3))
    if offsets:
        query = _heads_first(call, query, offsets, offsets + 2)
        key, value = (_heads_first(call, each, offsets + 1, offsets + 3) for each in (key, value))
    batch, heads, queries, width = query
    _, _, keys, value_width = value
    if (key[2], key[3]) != (keys, width):
        raise ValueError("query, key and value do not fit")
    # Backward computes the scores again, then two products for each of the forward pass's two.
    depth = 3 * width + 2 * value_width if backward else width + value_width
    elements = prod(query) + prod(key) + prod(value) + batch * heads * queries * value_width
    flops = 2 * batch * heads * queries * keys * depth
    work = work_of(flops, elements * (2 if backward else 1), call.precision(0))
    return msgspec.structs.replace(work, is_causal=call.is_causal(causal))


def _not_from_its_own_arguments(_: Call) -> Work:
    raise ValueError("its arguments do not tell")


CONVOLUTION = "aten::convolution"
CONVOLUTION_WRAPPERS = frozenset(
    f"aten::conv{kind}{dimensions}d" for kind in ("", "_transpose") for dimensions in (1, 2, 3)
)
"""These call CONVOLUTION, with numbers in the place of such arguments as `padding="same"`."""

_ATTENTION = "aten::_scaled_dot_product_"
OPERATOR_RULES: dict[str, Callable[[Call], Work]] = {
    "aten::add": _elementwise,
    "aten::mul": _elementwise,
    **dict.fromkeys(("aten::mm", "aten::bmm"), partial(_product, first=0)),
    **dict.fromkeys(
        (
            "aten::addmm",
            "aten::addmm_",
            "aten::_addmm_activation",
            "aten::baddbmm",
            "aten::baddbmm_",
        ),
        partial(_product, first=1),
    ),
    "aten::addbmm": partial(_product, first=1, summed=True),
    **dict.fromkeys(
        ("aten::_scaled_mm", "aten::_scaled_mm_v2", "aten::_int_mm"),
        partial(_quantised, rule=partial(_product, first=0)),
    ),
    "aten::_grouped_mm": partial(_grouped_product, offsets=2),
    "aten::_scaled_grouped_mm": partial(_quantised, rule=partial(_grouped_product, offsets=4)),
    "aten::_scaled_grouped_mm_v2": partial(_quantised, rule=partial(_grouped_product, offsets=8)),
    **{
        name: _not_from_its_own_arguments if "transpose" in name else _convolve
        for name in CONVOLUTION_WRAPPERS
    },
    **dict.fromkeys(
        (CONVOLUTION, "aten::_convolution", "aten::convolution_overrideable"), _any_convolution
    ),
    "aten::cudnn_convolution": partial(_convolve, bias=None, geometry=(3, 2, 4)),
    "aten::_slow_conv2d_forward": partial(_convolve, bias=3, geometry=(4, 5, None)),
    "aten::convolution_backward": _convolution_backward,
    # Before torch 1.11, which records no values: which gradients were asked for is not known.
    "aten::cudnn_convolution_backward": _not_from_its_own_arguments,
    "aten::mkldnn_convolution_backward": _not_from_its_own_arguments,
    f"{_ATTENTION}flash_attention": partial(_attention, causal=4),
    f"{_ATTENTION}flash_attention_for_cpu": partial(_attention, causal=4),
    f"{_ATTENTION}efficient_attention": partial(_attention, causal=6),
    f"{_ATTENTION}cudnn_attention": partial(_attention, causal=6),
    f"{_ATTENTION}flash_attention_backward": partial(_attention, causal=11, backward=True),
    f"{_ATTENTION}flash_attention_for_cpu_backward": partial(_attention, causal=7, backward=True),
    f"{_ATTENTION}efficient_attention_backward": partial(_attention, causal=11, backward=True),
    f"{_ATTENTION}cudnn_attention_backward": partial(_attention, causal=14, backward=True),
    f"{_ATTENTION}fused_attention_overrideable": partial(_attention, causal=5),
    f"{_ATTENTION}fused_attention_overrideable_backward": partial(
        _attention, causal=13, backward=True
    ),
    "aten::_flash_attention_forward": partial(_attention, causal=8, offsets=3),
    "aten::_flash_attention_backward": partial(_attention, causal=11, offsets=6, backward=True),
    "aten::_efficient_attention_forward": partial(_attention, causal=9, offsets=4),
    "aten::_efficient_attention_backward": partial(_attention, causal=14, offsets=6, backward=True),
}


def is_matrix_operator(name: str) -> bool:
    return OPERATOR_RULES.get(name, _elementwise) is not _elementwise


def work_of_call(name: str, details: Details) -> Work | None:
    """None where the recorded arguments do not tell."""
    try:
        return OPERATOR_RULES[name](Call(details))
    except (*UNCOUNTABLE, msgspec.MsgspecError):
        return None
