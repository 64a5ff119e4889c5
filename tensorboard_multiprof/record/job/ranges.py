"""Follows `record_function` ranges, which tell of optimizer steps and data loading.

torch's own hook for optimizers runs inside the step's range, too early to end a step. It is also
traced by torch.compile, which leaves ranges alone.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.profiler import record_function

from tensorboard_multiprof.record.interruptions import hide_from_compiler
from tensorboard_multiprof.record.patches import Patches

_OPTIMIZER = "Optimizer.step#"
_LOADER = "enumerate(DataLoader)#"


def _identity(optimizer: Any) -> object:
    """By its parameters, so that an optimizer that is made anew carries on from the old one."""
    try:
        groups = optimizer.param_groups
        return id(groups[0]["params"][0]), id(groups[-1]["params"][-1])
    except (AttributeError, LookupError, TypeError):
        return id(optimizer)


class Ranges:
    def __init__(self, on_step: Callable[[object], None], on_batch: Callable[[], None]) -> None:
        self._on_step = on_step
        self._on_batch = on_batch
        self._open: dict[int, Any] = {}

    def install(self, patches: Patches) -> None:
        enter: Callable[..., Any] = record_function.__enter__
        leave: Callable[..., Any] = record_function.__exit__

        # TorchScript compiles a class from the source of its methods, which `wraps` leads to.
        @functools.wraps(enter)
        def __enter__(range_: Any) -> Any:
            entered = enter(range_)
            self._open[id(range_)] = range_
            return entered

        @functools.wraps(leave)
        def __exit__(range_: Any, *error: Any) -> Any:
            self._open.pop(id(range_), None)
            result = leave(range_, *error)
            if range_.name.startswith(_OPTIMIZER):
                # One optimizer may step another.
                if error[0] is None and not self._is_inside_step():
                    self._on_step(_identity(sys._getframe(1).f_locals.get("self")))
            elif range_.name.startswith(_LOADER):
                self._on_batch()
            return result

        hide_from_compiler(__enter__, __exit__)
        patches.replace(record_function, "__enter__", __enter__)
        patches.replace(record_function, "__exit__", __exit__)

    def _is_inside_step(self) -> bool:
        return any(each.name.startswith(_OPTIMIZER) for each in list(self._open.values()))

    def end_all(self) -> None:
        """A range that outlives its recording would write to freed memory during the next one."""
        for range_ in reversed(list(self._open.values())):
            if range_.run_callbacks_on_exit and range_.record is not None:
                torch.ops.profiler._record_function_exit._RecordFunction(range_.record)
