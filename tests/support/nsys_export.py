"""Builds synthetic Nsight Systems SQLite exports, with the tables and columns of real ones.

export = Export()
export.range("forward", 0, 900)
export.kernel("sgemm", 200, 700, export.call("cudaLaunchKernel_v7000", 100, 150))
export.save(folder / "report.sqlite")
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PUSH_POP, START_END, MARK, THREAD_NAME, DOMAIN = 59, 60, 34, 39, 75
SESSION_START_NS = 1_767_225_600_000_000_000
A100 = {
    "name": "NVIDIA A100 (synthetic)",
    "totalMemory": 40 << 30,
    "smCount": 108,
    "computeMajor": 8,
    "computeMinor": 0,
    "threadsPerWarp": 32,
    "maxWarpsPerSm": 64,
    "maxBlocksPerSm": 32,
    "maxRegistersPerSm": 65536,
    "maxShmemPerSm": 167936,
}

_WORK = "start end deviceId contextId +greenContextId streamId correlationId globalPid"
# A plus marks a column or table that the oldest exports lack, a star a column of text.
_SCHEMA = {
    "CUPTI_ACTIVITY_KIND_KERNEL": f"{_WORK} demangledName shortName +mangledName launchType"
    " cacheConfig registersPerThread gridX gridY gridZ blockX blockY blockZ staticSharedMemory"
    " dynamicSharedMemory localMemoryPerThread localMemoryTotal gridId graphNodeId +graphId",
    "CUPTI_ACTIVITY_KIND_MEMCPY": f"{_WORK} bytes copyKind srcKind dstKind",
    "CUPTI_ACTIVITY_KIND_MEMSET": f"{_WORK} value bytes",
    "+CUPTI_ACTIVITY_KIND_GRAPH_TRACE": f"{_WORK} graphId",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start end eventClass globalTid correlationId nameId",
    "NVTX_EVENTS": "start end eventType *text globalTid endGlobalTid textId domainId",
    "OSRT_API": "start end eventClass globalTid nameId",
    "TARGET_INFO_GPU": "id cuDevice "
    + " ".join(f"*{key}" if key == "name" else key for key in A100),
    "+TARGET_INFO_CUDA_DEVICE": "gpuId cudaId pid",
    "+TARGET_INFO_SESSION_START_TIME": "utcEpochNs",
    "+META_DATA_EXPORT": "*name *value",
    "+TARGET_INFO_SYSTEM_ENV": "*name *value",
    "+PROCESSES": "globalPid pid *name",
    "ThreadNames": "nameId globalTid",
}


def global_id(process: int, thread: int = 0) -> int:
    return 1 << 48 | process << 24 | thread


@dataclass(frozen=True)
class Launch:
    process: int = 100
    correlation: int | None = None


class Export:
    """Times are nanoseconds. Keyword arguments in camel case set a column directly."""

    def __init__(self, *, oldest_schema: bool = False) -> None:
        self.oldest_schema = oldest_schema
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._strings: dict[str, int] = {}
        self._correlations: dict[int, int] = defaultdict(int)
        self.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=SESSION_START_NS)
        self.add("META_DATA_EXPORT", name="EXPORT_PRODUCT_VERSION", value="2025.5.2")

    def string(self, text: str) -> int:
        return self._strings.setdefault(text, len(self._strings))

    def add(self, table: str, **columns: Any) -> None:
        self._rows[table].append(columns)

    def gpu(self, index: int = 0, **columns: Any) -> None:
        self.add("TARGET_INFO_GPU", **{"id": index, **A100, **columns})

    def range(
        self, text: str | None, start: int, end: int | None, process=100, thread=1, **columns: Any
    ) -> None:
        row = {"eventType": PUSH_POP, "globalTid": global_id(process, thread), "domainId": 0}
        self.add("NVTX_EVENTS", start=start, end=end, text=text, **{**row, **columns})

    def call(self, name: str, start: int, end: int, process=100, thread=1, **columns) -> Launch:
        """A runtime call. Each process counts its correlation ids from 1, as CUPTI does."""
        self._correlations[process] += 1
        row = {
            "eventClass": 0,
            "globalTid": global_id(process, thread),
            "correlationId": self._correlations[process],
            "nameId": self.string(name),
            **columns,
        }
        self.add("CUPTI_ACTIVITY_KIND_RUNTIME", start=start, end=end, **row)
        return Launch(process, row["correlationId"])

    def system_call(self, name: str, start: int, end: int) -> None:
        row = {"eventClass": 27, "globalTid": global_id(100, 1), "nameId": self.string(name)}
        self.add("OSRT_API", start=start, end=end, **row)

    def _work(self, table: str, start: int, end: int, launch: Launch | None, **columns) -> None:
        launch = launch or Launch()
        row = {"deviceId": 0, "contextId": 1, "streamId": 7, "correlationId": launch.correlation}
        row |= {"start": start, "end": end, "globalPid": global_id(launch.process), **columns}
        self.add(f"CUPTI_ACTIVITY_KIND_{table}", **row)

    def kernel(
        self,
        name: str,
        start: int,
        end: int,
        launch: Launch | None = None,
        grid=(1, 1, 1),
        block=(128, 1, 1),
        **columns: Any,
    ) -> None:
        row = {
            "demangledName": self.string(name),
            "shortName": self.string(name.partition("(")[0]),
            "registersPerThread": 32,
            "staticSharedMemory": 0,
            "dynamicSharedMemory": 0,
            **dict(zip(("gridX", "gridY", "gridZ"), grid, strict=True)),
            **dict(zip(("blockX", "blockY", "blockZ"), block, strict=True)),
        }
        self._work("KERNEL", start, end, launch, **{**row, **columns})

    def copy(self, size: int, start: int, end: int, launch: Launch | None = None, **columns):
        """From pageable host memory to the device, unless the columns say otherwise."""
        row = {"bytes": size, "copyKind": 1, "srcKind": 0, "dstKind": 2, **columns}
        self._work("MEMCPY", start, end, launch, **row)

    def memset(self, size: int, start: int, end: int, launch: Launch | None = None, **columns):
        self._work("MEMSET", start, end, launch, bytes=size, value=0, **columns)

    def graph(self, graph_id: int, start: int, end: int, launch: Launch | None = None, **columns):
        self._work("GRAPH_TRACE", start, end, launch, graphId=graph_id, **columns)

    def save(self, path: Path) -> Path:
        """As nsys does, it leaves out the tables that would be empty."""
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for marked_table, marked_columns in _SCHEMA.items():
                table = marked_table.lstrip("+")
                if self._rows[table] and self._has(marked_table):
                    self._write(database, table, list(filter(self._has, marked_columns.split())))
            database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL)")
            strings = [(index, text) for text, index in self._strings.items()]
            database.executemany("INSERT INTO StringIds VALUES (?, ?)", strings)
        return path

    def _has(self, marked_name: str) -> bool:
        return not (self.oldest_schema and marked_name.startswith("+"))

    def _write(self, database: sqlite3.Connection, table: str, marked_columns: list[str]) -> None:
        types = {c.lstrip("+*"): "TEXT" if "*" in c else "INTEGER" for c in marked_columns}
        declared = ", ".join(f'"{name}" {type}' for name, type in types.items())
        database.execute(f"CREATE TABLE {table} ({declared})")
        database.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(types))})",
            ([row.get(name) for name in types] for row in self._rows[table]),
        )
