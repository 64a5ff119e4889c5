"""One unbroken use of torch's profiler, with the Python and transform times that go with it."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch.autograd.profiler import record_function

from tensorboard_multiprof.record.imports import standard_modules
from tensorboard_multiprof.record.job import forks, torch_state
from tensorboard_multiprof.record.job.function_times import FunctionTimer
from tensorboard_multiprof.record.loader.batches import BatchTimes
from tensorboard_multiprof.record.options import RecordingOptions


def distributed_info() -> dict[str, Any] | None:
    distributed = torch.distributed
    if not (distributed.is_available() and distributed.is_initialized()):
        return None
    return {
        "backend": str(distributed.get_backend()),
        "rank": distributed.get_rank(),
        "world_size": distributed.get_world_size(),
    }


class Capture:
    """Warms up when it is made. Then `start`, `stop` and `export`."""

    def __init__(self, options: RecordingOptions, *, stacks: bool) -> None:
        self.has_stacks = stacks
        self.batches = BatchTimes()
        self.took_batches = False
        # Stacks and cProfile both need the interpreter's one profile hook.
        self.functions = FunctionTimer() if options.python and not stacks else None
        self.started: float | None = None
        self.seconds = 0.0
        self.is_stopped = False
        self.whole_steps = 0
        self.open_step: str | None = None
        self.rank: int | None = None
        self._step_range: Any = None
        self._was_distributed = False
        chosen: dict[str, Any] = {
            "record_shapes": options.shapes,
            "profile_memory": options.memory,
            "with_stack": stacks,
        }
        forks.let_children_exit()
        with standard_modules():  # torch imports much of itself only now.
            self._prepare(chosen)

    def _prepare(self, chosen: dict[str, Any]) -> None:
        self._profiler: Any
        if "torch._inductor" in sys.modules or torch.cuda.is_available():
            self._profiler = torch.profiler.profile(**chosen)
            self._begin, self._end = self._profiler.start_trace, self._profiler.stop_trace
            self._profiler.prepare_trace()
        else:
            # torch.profiler imports the compiler, which takes seconds and fixes its settings.
            self._profiler = torch.autograd.profiler.profile(
                use_kineto=torch.autograd.kineto_available(),  # type: ignore[attr-defined]
                **chosen,
            )
            self._begin = self._profiler._start_trace
            self._end = lambda: self._profiler.__exit__(None, None, None)
            self._profiler._prepare_trace()

    @property
    def is_recording(self) -> bool:
        return self.started is not None and not self.is_stopped

    def start(self) -> None:
        self._begin()
        self.started = time.monotonic()
        self._was_distributed = distributed_info() is not None
        self._note_rank()
        if self.functions is not None:
            self.functions.start()

    def _note_rank(self) -> None:
        """The job may join its process group after the start, and leave it before the end."""
        if self.rank is None and (info := distributed_info()):
            self.rank = info["rank"]
            if not (self._was_distributed and isinstance(self._profiler, torch.profiler.profile)):
                torch._C._autograd._add_metadata_json("distributedInfo", json.dumps(info))

    def begin_step(self, number: int) -> None:
        self.open_step = f"ProfilerStep#{number}"
        self._step_range = record_function(self.open_step)
        self._step_range.__enter__()

    def end_step(self) -> None:
        self._note_rank()
        if self._step_range is not None:
            self._step_range.__exit__(None, None, None)
            self._step_range = self.open_step = None
            self.whole_steps += 1

    def stop(self) -> None:
        if self.is_stopped:
            return
        self.is_stopped = True
        if self.functions is not None:
            self.functions.stop()
        try:
            if self.started is None:
                self._begin()  # A prepared profiler must be started before it can be stopped.
            else:
                self.seconds = time.monotonic() - self.started
                self._note_rank()
            if self._step_range is not None:
                self._step_range.__exit__(None, None, None)
            inner = getattr(self._profiler, "profiler", self._profiler)
            if getattr(inner, "use_device", None) == "cuda":
                inner.use_device = None  # Or torch waits for the current GPU, used or not.
                torch_state.wait_for_gpus()
            self._end()
        finally:
            torch_state.ensure_profiler_is_off()

    def leave_in_child(self) -> None:
        if self.is_recording:
            forks.mute_inherited_profiler()
            if self.functions is not None:
                self.functions.stop()
            if self.has_stacks:
                sys.setprofile(None)

    def export(self, path: Path) -> None:
        self._profiler.export_chrome_trace(str(path))
