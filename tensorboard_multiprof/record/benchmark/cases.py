"""The sizes, devices and thread counts of a micro-benchmark, in every combination."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.errors import UsageError


@dataclass(frozen=True)
class Case:
    size: str | None
    inputs: Callable[[], Any]
    device: torch.device | None
    threads: int

    def __str__(self) -> str:
        parts = (self.size and f"size {self.size}", self.device, counted(self.threads, "thread"))
        return ", ".join(str(part) for part in parts if part)


def _listed(argument: str, values: Any) -> list[Any]:
    listed = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    if not listed or len(set(map(str, listed))) < len(listed):
        raise UsageError(f"{argument} must hold at least one value, and none twice: {listed!r}")
    return listed


def _device(name: Any) -> torch.device:
    try:
        torch.empty(1, device=name)
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"the device {name} cannot be used: {cause}") from None
    return torch.device(name)


def all_cases(inputs: Any, sizes: Any, devices: Any, threads: Any) -> list[Case]:
    makers: dict[str | None, Callable[[], Any]]
    if sizes is None:
        makers = {None: inputs if callable(inputs) else lambda: inputs}
    elif callable(inputs):
        makers = {_size_name(s): functools.partial(inputs, s) for s in _listed("sizes", sizes)}
    else:
        raise UsageError("with sizes, inputs must be a function that makes the inputs of one size")
    places = [None] if devices is None else [_device(d) for d in _listed("devices", devices)]
    counts = _listed("threads", torch.get_num_threads() if threads is None else threads)
    if not all(isinstance(count, int) and count > 0 for count in counts):
        raise UsageError(f"threads must be whole numbers above 0: {counts!r}")
    return [
        Case(size, makers[size], device, count)
        for size, device, count in itertools.product(makers, places, counts)
    ]


def _size_name(size: Any) -> str:
    is_shape = isinstance(size, tuple) and len(size) > 1 and all(type(n) is int for n in size)
    return "×".join(map(str, size)) if is_shape else str(size)
