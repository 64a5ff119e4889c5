"""Keeps torch.compile and signals from breaking into the recorder's own work."""

from __future__ import annotations

import functools
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

# The recorder's own signal. SIGURG is ignored by default and rarely used. Windows lacks it, but
# there abort() still works with a handler on SIGABRT.
ALARM_SIGNAL = getattr(signal, "SIGURG", signal.SIGABRT)


def hide_from_compiler(*functions: Callable[..., Any]) -> None:
    """Their callees are hidden too. `torch.compiler.disable` would import the compiler."""
    frames: Any = torch._C._dynamo.eval_frame
    for function in functions:
        if hasattr(frames, "set_code_exec_strategy"):
            skip = frames._FrameAction.SKIP
            frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
        else:
            frames.skip_code(function.__code__)


def _job_handlers() -> dict[int, Any]:
    numbers = set(signal.valid_signals()) - {ALARM_SIGNAL}
    found: dict[int, Any] = {number: signal.getsignal(number) for number in numbers}
    return {number: handler for number, handler in found.items() if callable(handler)}


def came_from_signal(error: Exception) -> bool:
    """An error from a signal handler is the job's. torch reports a dead worker this way."""
    codes = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
    for handler in _job_handlers().values():
        function: Any = handler.func if isinstance(handler, functools.partial) else handler
        method = type(function).__call__
        if any(getattr(each, "__code__", None) in codes for each in (function, method)):
            return True
    return False


@contextmanager
def deferred_signals() -> Iterator[None]:
    """The job's handlers run when the block ends. A second Ctrl-C takes effect at once."""
    usual = _job_handlers() if threading.current_thread() is threading.main_thread() else {}
    arrived: dict[int, object] = {}

    def remember(number: int, frame: object) -> None:
        if number == signal.SIGINT and number in arrived:
            del arrived[number]
            usual[number](number, frame)
        else:
            arrived[number] = frame

    def deliver(number: int) -> None:
        signal.signal(number, usual[number])
        if number in arrived:
            # Raised again, it would also reach the wake-up descriptor, and so asyncio, twice.
            usual[number](number, arrived[number])

    with ExitStack() as afterwards:
        for number in usual:
            afterwards.callback(deliver, number)
            signal.signal(number, remember)
        yield
