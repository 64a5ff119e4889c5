"""Timing calls in turn, and recording a short trace of one."""

from __future__ import annotations

import gzip
import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity
from torch.utils.benchmark import Timer

from tensorboard_multiprof.common.atomic import atomic_write
from tensorboard_multiprof.common.space import translate_disk_full

SAMPLES = 20
MIN_SAMPLES = 5
WARMUP_STEPS = 2
TRACED_STEPS = 10
_MIN_STEPS = 4
_TRACED_SECONDS = 1.0


@contextmanager
def thread_count(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def synchronize(device: torch.device | None) -> None:
    """torch's own timer waits only for the current device."""
    if device is not None and device.type not in ("cpu", "meta"):
        module = getattr(torch, device.type)
        module.synchronize(*([] if device.type == "mps" else [device]))
    elif torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()  # The variant may hold tensors that it neither takes nor returns.


class Sampler:
    """Times blocks of calls, each long enough to hide the cost of the clock."""

    def __init__(self, call: Callable[[], Any], device: torch.device | None, threads: int) -> None:
        def clock() -> float:
            synchronize(device)
            return time.perf_counter()

        self._timer = Timer("call()", globals={"call": call}, timer=clock, num_threads=threads)
        self.calls_per_sample = 1
        self.samples_ns: list[float] = []

    def _seconds_per_call(self) -> float:
        # Each block begins with untimed calls, which take the caches back from the other variants.
        return self._timer.timeit(self.calls_per_sample).median

    def warm_up(self, block_seconds: float) -> None:
        while (seconds := self._seconds_per_call()) * self.calls_per_sample < block_seconds / 4:
            self.calls_per_sample *= 4
        self.calls_per_sample = max(1, round(block_seconds / seconds))

    def sample(self) -> None:
        self.samples_ns.append(max(round(self._seconds_per_call() * 1e9, 1), 0.1))


def sample_in_turn(samplers: Sequence[Sampler], seconds_each: float) -> None:
    """Whatever disturbs the machine for a while then falls on all of them alike."""
    for sampler in samplers:
        sampler.warm_up(seconds_each / SAMPLES)
    deadline = time.perf_counter() + 2 * seconds_each * len(samplers)
    for turn in range(SAMPLES):
        if turn >= MIN_SAMPLES and time.perf_counter() > deadline:
            break
        first = turn % len(samplers)
        for sampler in (*samplers[first:], *samplers[:first]):
            sampler.sample()


def save_trace(
    call: Callable[[], Any], device: torch.device | None, call_ns: float, path: Path
) -> None:
    """An ordinary profile, in which a step is one call."""
    steps = min(TRACED_STEPS, max(_MIN_STEPS, math.ceil(_TRACED_SECONDS * 1e9 / call_ns)))
    is_on_host = device is not None and device.type == "cpu"
    with translate_disk_full(), tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        with torch.profiler.profile(
            activities=[ProfilerActivity.CPU] if is_on_host else None,
            schedule=torch.profiler.schedule(wait=0, warmup=WARMUP_STEPS, active=steps, repeat=1),
            on_trace_ready=lambda done: done.export_chrome_trace(str(plain)),
            record_shapes=True,
        ) as profiler:
            for _ in range(WARMUP_STEPS + steps):
                call()
                synchronize(device)
                profiler.step()
        path.parent.mkdir(parents=True, exist_ok=True)
        with translate_disk_full(path.parent, "logdir="), atomic_write(path) as partial:
            partial.write_bytes(gzip.compress(plain.read_bytes(), compresslevel=6, mtime=0))
