"""CUDA's tables: runtime calls on the host, and kernels, copies, memsets and graphs on a GPU."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator

from tensorboard_multiprof.model import NONE, Details, Kind, Metric
from tensorboard_multiprof.readers.nsys.export.database import Database
from tensorboard_multiprof.readers.nsys.export.gpus import Gpus
from tensorboard_multiprof.readers.nsys.export.nvtx import Threads
from tensorboard_multiprof.readers.nsys.export.spans import Label, SpanCollector, process_of
from tensorboard_multiprof.readers.nsys.names import MEMSET_NAME, copy_name

_DRIVER_CLASS = 1
# A row of this class repeats the call before it, to carry a backtrace.
_REPEATED_CALL_CLASS = 67
# Only four digits: `nsys stats` keeps `_v10000`, and these names must match its reports.
_API_VERSION = re.compile(r"_v\d{4}$")
_PAGEABLE, _UNKNOWN_MEMORY = 0, 7

_STREAM = "globalPid? deviceId streamId"
_LAUNCH = "gridX? gridY? gridZ? blockX? blockY? blockZ?"
_RESOURCES = "registersPerThread? staticSharedMemory? dynamicSharedMemory? localMemoryPerThread?"


class CudaTables:
    def __init__(self, database: Database, gpus: Gpus, threads: Threads) -> None:
        self._database = database
        self._gpus = gpus
        self._threads = threads
        # For each table, the columns that repeat, and what turns them into a label.
        self.tables: dict[str, tuple[str, Callable[..., Label | None]]] = {
            "CUPTI_ACTIVITY_KIND_RUNTIME": ("globalTid? nameId eventClass?", self._call),
            "CUPTI_ACTIVITY_KIND_KERNEL": (
                f"{_STREAM} demangledName graphId? {_RESOURCES} {_LAUNCH}",
                self._kernel,
            ),
            "CUPTI_ACTIVITY_KIND_MEMCPY": (
                f"{_STREAM} bytes? copyKind? srcKind? dstKind?",
                self._copy,
            ),
            "CUPTI_ACTIVITY_KIND_MEMSET": (f"{_STREAM} bytes?", self._memset),
            "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": (f"{_STREAM} graphId?", self._graph),
        }

    def read(self, spans: SpanCollector) -> Iterator[int]:
        """Yields each batch's row count."""
        for table, (keys, describe) in self.tables.items():
            label = functools.cache(describe)
            values = ("start", "end", "correlationId?")
            for batch in self._database.batches(table, values, keys.split()):
                labels = [label(*key) for key in batch.keys]
                spans.add(table, labels, batch.key_of_row, *batch.values)
                yield len(batch.key_of_row)

    def _call(self, thread: int, name: int, event_class: int) -> Label | None:
        if event_class == _REPEATED_CALL_CLASS:
            return None
        category = "cuda_driver" if event_class == _DRIVER_CLASS else "cuda_runtime"
        text = _API_VERSION.sub("", self._database.string(name))
        return Label(Kind.RUNTIME, category, text, self._threads.track(thread))

    def _kernel(
        self,
        process: int,
        device: int,
        stream: int,
        name: int,
        graph: int,
        registers: int,
        static_bytes: int,
        dynamic_bytes: int,
        local_bytes: int,
        *sizes: int,
    ) -> Label:
        graph_id = graph if graph > 0 else None
        details = Details(graph_id=graph_id)
        if min(registers, static_bytes, dynamic_bytes, *sizes) >= 0:
            gpu = self._gpus.of(process_of(process), device)
            grid, block, shared_bytes = sizes[:3], sizes[3:], static_bytes + dynamic_bytes
            blocks = math.prod(grid)
            memory = {
                "static shared memory": static_bytes,
                "dynamic shared memory": dynamic_bytes,
                "local memory per thread": local_bytes,
            }
            details = Details(
                grid=grid,
                block=block,
                registers=registers,
                shared_memory_bytes=shared_bytes,
                blocks_per_sm=blocks / gpu.multiprocessors if gpu.multiprocessors else None,
                occupancy=gpu.occupancy(blocks, math.prod(block), registers, shared_bytes),
                metrics=tuple(Metric(k, size, "bytes") for k, size in memory.items() if size >= 0),
                graph_id=graph_id,
            )
        track = self._gpus.stream(process, device, stream)
        return Label(Kind.KERNEL, "kernel", self._database.string(name), track, details)

    def _copy(
        self, process: int, device: int, stream: int, size: int, copy_kind: int, *ends: int
    ) -> Label:
        is_known = _PAGEABLE in ends or not {NONE, _UNKNOWN_MEMORY}.intersection(ends)
        details = Details(size_bytes=_size(size), pageable=_PAGEABLE in ends if is_known else None)
        track = self._gpus.stream(process, device, stream)
        return Label(Kind.MEMCPY, "gpu_memcpy", copy_name(copy_kind), track, details)

    def _memset(self, process: int, device: int, stream: int, size: int) -> Label:
        track = self._gpus.stream(process, device, stream)
        return Label(Kind.MEMSET, "gpu_memset", MEMSET_NAME, track, Details(size_bytes=_size(size)))

    def _graph(self, process: int, device: int, stream: int, graph: int) -> Label:
        name = "CUDA graph" if graph == NONE else f"CUDA graph {graph}"
        return Label(Kind.GRAPH, "cuda_graph", name, self._gpus.stream(process, device, stream))


def _size(cell: int) -> int | None:
    return cell if cell >= 0 else None
