"""The clocks of one rank, and the trace events that its actions leave."""

from __future__ import annotations

import itertools
import json
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from scripts.samples.synthetic import gpu

COMPUTE_STREAM, COLLECTIVE_STREAM = 7, 20
LAUNCH_LATENCY_NS = 4000
BASE_TIME_NS = 1_767_225_600_000_000_000
_TYPE_BYTES = {"c10::Half": 2, "float": 4, "long int": 8}


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    type: str = "c10::Half"
    address: int = 0

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        return self.elements * _TYPE_BYTES[self.type]


Argument = Tensor | list[Tensor] | list[int] | list[bool] | float | None


def _describe(argument: Argument) -> tuple[Any, str, str]:
    """Its dimensions, type and value, as `record_shapes` writes them."""
    if argument is None:
        return [], "", ""
    if isinstance(argument, Tensor):
        return argument.shape, argument.type, ""
    if not isinstance(argument, list):
        return [], "Scalar", str(argument)
    if shapes := [item.shape for item in argument if isinstance(item, Tensor)]:
        return shapes, "TensorList", ""
    return [], "ScalarList", str(argument)


@dataclass(frozen=True)
class Launch:
    """Device work that the host has asked for."""

    external_id: int
    correlation: int
    ready: int


class Recorder:
    def __init__(self, rank: int) -> None:
        self.rank = rank
        self.process = self.main_thread = self.thread = 4100 + rank
        self.autograd_thread = 4300 + rank
        self.now = 1_000_000_000
        self.stream_free = {COMPUTE_STREAM: 0, COLLECTIVE_STREAM: 0}
        self._random = random.Random(rank)
        self._events: list[dict[str, Any]] = []
        self._ids = itertools.count(1)
        self._operators: list[int] = []
        self._frames: list[int] = []
        self._allocated = self._reserved = 0
        self._free_blocks: dict[int, list[int]] = {}

    def vary(self, nanoseconds: float, spread: float) -> int:
        return round(nanoseconds * self._random.lognormvariate(0, spread))

    def spend(self, nanoseconds: float) -> None:
        self.now += self.vary(nanoseconds, 0.15)

    def _emit(self, phase: str, category: str, name: str, start: int, **fields: Any) -> None:
        event = {"ph": phase, "cat": category, "name": name, "pid": self.process}
        self._events.append({**event, "tid": self.thread, "ts": start / 1000, **fields})

    @contextmanager
    def _span(self, category: str, name: str, cost: int, args: dict[str, Any]) -> Iterator[None]:
        start = self.now
        self.spend(cost * 0.7)
        yield
        self.spend(cost * 0.3)
        self._emit("X", category, name, start, dur=(self.now - start) / 1000, args=args)
        self.spend(600)

    @contextmanager
    def operator(
        self,
        name: str,
        *inputs: Argument,
        cost: int = 6000,
        category: str = "cpu_op",
        args: dict[str, Any] | None = None,
    ) -> Iterator[None]:
        self._operators.append(next(self._ids))
        args = {"External id": self._operators[-1], **(args or {})}
        if inputs:
            keys = ("Input Dims", "Input type", "Concrete Inputs")
            args.update(zip(keys, zip(*map(_describe, inputs), strict=True), strict=True))
        with self._span(category, name, cost, args):
            yield
        self._operators.pop()

    @contextmanager
    def frame(self, name: str, module_id: int | None = None) -> Iterator[None]:
        parent = self._frames[-1] if self._frames else None
        self._frames.append(next(self._ids))
        args = {"Python parent id": parent, "Python id": self._frames[-1]}
        if module_id is not None:
            args["Python module id"] = module_id
        with self._span("python_function", name, 9000, args):
            yield
        self._frames.pop()

    def start_link(self) -> int:
        """Call right before a forward operator; its backward operator ends the link."""
        link = next(self._ids)
        self._emit("s", "fwdbwd", "fwdbwd", self.now, id=link)
        return link

    def end_link(self, link: int) -> None:
        self._emit("f", "fwdbwd", "fwdbwd", self.now, id=link, bp="e")

    def runtime(self, name: str, cost: int = 7000, until: int = 0) -> Launch:
        """A CUDA call that returns no earlier than `until`."""
        start, correlation = self.now, next(self._ids)
        self.now = max(self.now, until)
        self.spend(cost)
        args = {"External id": self._operators[-1], "correlation": correlation}
        self._emit("X", "cuda_runtime", name, start, dur=(self.now - start) / 1000, args=args)
        self.spend(400)
        return Launch(self._operators[-1], correlation, start + cost + LAUNCH_LATENCY_NS)

    def run(
        self,
        launch: Launch,
        category: str,
        name: str,
        nanoseconds: int,
        args: dict[str, Any],
        stream: int = COMPUTE_STREAM,
    ) -> None:
        start = self.earliest_start(launch, stream)
        self.stream_free[stream] = start + nanoseconds
        where = {"External id": launch.external_id, "device": self.rank, "context": 1}
        args = {**where, "stream": stream, "correlation": launch.correlation, **args}
        self._emit(
            "X", category, name, start, dur=nanoseconds / 1000, pid=self.rank, tid=stream, args=args
        )

    def earliest_start(self, launch: Launch, stream: int = COMPUTE_STREAM) -> int:
        return max(launch.ready, self.stream_free[stream] + 1100)

    def kernel(
        self, kernel: gpu.Kernel, output: Tensor, inputs: Sequence[Tensor], flops: int = 0
    ) -> None:
        moved_bytes = output.size + sum(tensor.size for tensor in inputs)
        nanoseconds = self.vary(kernel.nanoseconds(moved_bytes, flops), 0.015)
        launch = self.runtime("cudaLaunchKernel")
        self.run(launch, "kernel", kernel.name, nanoseconds, kernel.arguments(output.elements))

    def memset(self, size: int) -> None:
        launch = self.runtime("cudaMemsetAsync")
        self.run(launch, "gpu_memset", "Memset (Device)", self.vary(1900, 0.1), {"bytes": size})

    def copy(self, route: str, size: int, bytes_per_ns: float, *, blocking: bool) -> None:
        nanoseconds = self.vary(2000 + size / bytes_per_ns, 0.04)
        ready = self.now + LAUNCH_LATENCY_NS
        end = self.earliest_start(Launch(0, 0, ready)) + nanoseconds
        call = self.runtime("cudaMemcpyAsync", 12000, until=end if blocking else 0)
        args = {"bytes": size, "memory bandwidth (GB/s)": round(size / nanoseconds, 3)}
        launch = Launch(call.external_id, call.correlation, ready)
        self.run(launch, "gpu_memcpy", f"Memcpy {route}", nanoseconds, args)
        if blocking:
            self.runtime("cudaStreamSynchronize", 4000, until=end)

    def allocate(self, shape: tuple[int, ...], type: str = "c10::Half") -> Tensor:
        """Like torch's caching allocator, it reuses a block of the same size and returns none."""
        size = Tensor(shape, type).size
        if self._free_blocks.get(size):
            address = self._free_blocks[size].pop()
        else:
            address = 0x7F00_0000_0000 + self._reserved
            self._reserved += size
        self._note_memory(address, size)
        return Tensor(shape, type, address)

    def release(self, *tensors: Tensor) -> None:
        for tensor in tensors:
            self._free_blocks.setdefault(tensor.size, []).append(tensor.address)
            self._note_memory(tensor.address, -tensor.size)

    def _note_memory(self, address: int, change: int) -> None:
        self._allocated += change
        totals = {"Total Reserved": self._reserved, "Total Allocated": self._allocated}
        args = {**totals, "Bytes": change, "Device Id": self.rank, "Device Type": 1}
        self._emit(
            "i", "cpu_instant_event", "[memory]", self.now, s="t", args={**args, "Addr": address}
        )
        self.spend(900)

    def discard_events(self) -> None:
        self._events.clear()

    def _track_names(self) -> Iterator[dict[str, Any]]:
        names = [
            ("process_name", self.process, 0, "python"),
            ("process_name", self.rank, 0, "python"),
            ("process_labels", self.process, 0, "CPU"),
            ("process_labels", self.rank, 0, f"GPU {self.rank}"),
            ("thread_name", self.process, self.main_thread, "python"),
            ("thread_name", self.process, self.autograd_thread, f"pt_autograd_{self.rank}"),
            *(("thread_name", self.rank, s, f"stream {s}") for s in self.stream_free),
        ]
        for name, process, thread, text in names:
            args = {"labels" if name == "process_labels" else "name": text}
            yield {"ph": "M", "name": name, "pid": process, "tid": thread, "args": args}

    def trace(self, world_size: int) -> str:
        header = {
            "schemaVersion": 1,
            "synthetic": True,
            "deviceProperties": [gpu.properties(index) for index in range(world_size)],
            "distributedInfo": {"backend": "nccl", "rank": self.rank, "world_size": world_size},
            "record_shapes": 1,
            "profile_memory": 1,
            "with_stack": 1,
            "displayTimeUnit": "ms",
            "baseTimeNanoseconds": BASE_TIME_NS,
        }
        if world_size == 1:
            del header["distributedInfo"]
        events = ",\n".join(map(json.dumps, [*self._track_names(), *self._events]))
        return f'{json.dumps(header)[:-1]},\n"traceEvents": [\n{events}\n]}}\n'
