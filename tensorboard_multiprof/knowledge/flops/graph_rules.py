"""The forward work of a graph's functions, by nnabla's names for them and their arguments."""

from __future__ import annotations

import re
from collections.abc import Callable
from math import prod

import msgspec

from tensorboard_multiprof.knowledge.flops.work import (
    UNCOUNTABLE,
    Work,
    convolution_flops,
    convolved_size,
    work_of,
)
from tensorboard_multiprof.model import GraphFunction

Shapes = list[list[int]]


def _integers(arguments: str, name: str) -> list[int]:
    found = re.search(rf"\b{name}: ([\[(][^\])]*|-?\d+)", arguments)
    if not found:
        raise ValueError(f"{name} is not recorded")
    return [int(number) for number in re.findall(r"-?\d+", found[1])]


def _affine(shapes: Shapes, arguments: str) -> Work:
    source, weight = shapes[:2]
    samples, remainder = divmod(prod(source), weight[0])
    if remainder:
        raise ValueError("the input does not fit the weight")
    elements = sum(map(prod, shapes)) + samples * prod(weight[1:])
    return work_of(2 * samples * prod(weight), elements, "fp32")


def _convolution(shapes: Shapes, arguments: str) -> Work:
    source, weight = shapes[:2]
    sample = source[-(len(weight) - 1) :]
    batch = prod(source[: -len(sample)])
    if "channel_last: True" in arguments:
        size, window = sample[:-1], weight[1:-1]
    else:
        size, window = sample[1:], weight[2:]
    stride, pad, dilation = (_integers(arguments, name) for name in ("stride", "pad", "dilation"))
    extent = convolved_size(size, window, stride, pad, dilation)
    elements = sum(map(prod, shapes)) + batch * weight[0] * prod(extent)
    return work_of(convolution_flops(batch, extent, weight), elements, "fp32")


GRAPH_RULES: dict[str, Callable[[Shapes, str], Work]] = {
    "Affine": _affine,
    "Convolution": _convolution,
}


def forward_work(function: GraphFunction) -> Work | None:
    """Types are not recorded, so the bytes are those of float32."""
    if function.name not in GRAPH_RULES or not function.shapes:
        return None
    try:
        shapes = msgspec.json.decode(function.shapes, type=Shapes)
        return GRAPH_RULES[function.name](shapes, function.arguments or "")
    except (*UNCOUNTABLE, msgspec.MsgspecError):
        return None
