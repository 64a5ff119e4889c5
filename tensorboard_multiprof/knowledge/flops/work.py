"""What one call computes and moves, and the arithmetic that torch and nnabla share."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Literal

import msgspec

Shape = Sequence[int]
Precision = Literal["fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8"]

ELEMENT_BYTES: dict[Precision, int] = {
    "fp64": 8,
    "fp32": 4,
    "tf32": 4,
    "fp16": 2,
    "bf16": 2,
    "fp8": 1,
    "int8": 1,
}

UNCOUNTABLE = (ValueError, TypeError, IndexError, KeyError, ZeroDivisionError, RecursionError)
"""What a rule raises when arguments are missing, or are not what it knows."""

# No real call or recording comes near this, and DataFrames cannot hold more.
MAX_FLOPS = 2**63 - 1


class Work(msgspec.Struct, frozen=True, kw_only=True):
    flops: int
    moved_bytes: int | None = None
    """The least traffic: each input read once, and each output written once."""
    precision: Precision | None = None
    is_causal: bool = False


def work_of(flops: int, elements: int, precision: Precision | None) -> Work:
    size = elements * ELEMENT_BYTES[precision] if precision else None
    if not 0 <= flops <= MAX_FLOPS or not 0 <= (size or 0) <= MAX_FLOPS:
        raise ValueError("no call is that large")
    return Work(flops=flops, moved_bytes=size, precision=precision)


def convolved_size(
    size: Shape, window: Shape, stride: Shape, padding: Shape, dilation: Shape
) -> list[int]:
    """The output's extent in each spatial dimension."""
    extent = [
        (length + 2 * pad - spacing * (taps - 1) - 1) // step + 1
        for length, taps, step, pad, spacing in zip(
            size, window, stride, padding, dilation, strict=True
        )
    ]
    if min(extent) < 1:
        raise ValueError("the window is larger than the input")
    return extent


def convolution_flops(batch: int, positions: Shape, weight: Shape) -> int:
    """Each weight is used once per position. Groups need no term: they shrink the weight."""
    return 2 * batch * prod(positions) * prod(weight)


def tflops(flops: int | None, time_ns: int | None) -> float | None:
    return flops / time_ns / 1e3 if flops is not None and time_ns else None
