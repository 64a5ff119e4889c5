"""Which report a table is. Its header decides, and else its rows or the report's name."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from enum import Enum

from tensorboard_multiprof.readers.nsys.names import is_transfer
from tensorboard_multiprof.readers.nsys.stats.columns import (
    Columns,
    is_converted,
    is_converted_sizes,
    is_trace,
    label_of,
)
from tensorboard_multiprof.readers.tables.table import TextTable


class ReportKind(Enum):
    """Each value is the current name of a report of that kind."""

    KERNELS = "cuda_gpu_kern_sum"
    KERNELS_BY_LAUNCH = "cuda_gpu_kern_gb_sum"
    KERNELS_BY_RANGE = "nvtx_kern_sum"
    KERNELS_BY_THREAD = "cuda_kern_exec_sum"
    DEVICE_WORK = "cuda_gpu_sum"
    ALL_WORK = "cuda_api_gpu_sum"
    RUNTIME = "cuda_api_sum"
    SYSTEM_CALLS = "osrt_sum"
    RAW_SYSTEM_CALLS = "syscall_sum"
    TRANSFER_TIMES = "cuda_gpu_mem_time_sum"
    TRANSFER_SIZES = "cuda_gpu_mem_size_sum"
    RANGES = "nvtx_sum"
    PUSH_POP_RANGES = "nvtx_pushpop_sum"
    START_END_RANGES = "nvtx_startend_sum"
    PROJECTED_RANGES = "nvtx_gpu_proj_sum"
    TRACE = "cuda_gpu_trace"
    OTHER = "other"
    """OpenMP, OpenACC, MPI and graphics: named spans of time, like NVTX ranges."""


KERNEL_KINDS = (
    ReportKind.KERNELS,
    ReportKind.KERNELS_BY_LAUNCH,
    ReportKind.DEVICE_WORK,
    ReportKind.ALL_WORK,
    ReportKind.KERNELS_BY_THREAD,
    ReportKind.TRACE,
)
CONVERTED_SHEETS = {
    "kernels": ReportKind.KERNELS,
    "runtime": ReportKind.RUNTIME,
    "transfers": ReportKind.TRANSFER_TIMES,
    "system calls": ReportKind.SYSTEM_CALLS,
}

_BY_NAME = {kind.value: kind for kind in ReportKind}
_RUNTIME_CALL = re.compile(r"(?:__)?(?:cuda|cu|hip|ze|ur|pi|mtia)[A-Z]\w*$")
_SYSTEM_CALL = re.compile(
    r"pthread_\w+|sem_\w*wait|e?poll(?:_wait)?|ioctl|futex|\w*nanosleep|m(?:un)?map(?:64)?"
    r"|f?open(?:64)?|fclose|fcntl|fgets|fflush"
)
_OTHER_CALL = re.compile(r"(?:MPI_|vk)[A-Z]\w*$")
_TORCH_TRANSFER = re.compile(r"Memcpy \w+ \(|Memset \(|Mem(?:cpy|set)(?: \w+)?$")


def kind_named(report: str) -> ReportKind:
    return _BY_NAME.get(report, ReportKind.OTHER)


def is_any_transfer(name: str) -> bool:
    return is_transfer(name) or _TORCH_TRANSFER.match(name) is not None


def _fraction(test: Callable[[str], object], names: Sequence[str]) -> float:
    return sum(1 for name in names if test(name)) / max(len(names), 1)


def kind_of(table: TextTable, columns: Columns, report: str | None) -> ReportKind | None:
    """None for a converted table of anything but kernels, calls or transfers."""
    named = kind_named(report) if report else None
    if is_trace(columns):
        return ReportKind.TRACE
    names = table.column(columns["name"].index)[:200] if "name" in columns else []
    if is_converted_sizes(columns):
        return ReportKind.TRANSFER_SIZES if _fraction(is_any_transfer, names) == 1 else None
    if is_converted(columns):
        return _of_converted(table, columns, names)
    return _by_header(table, columns, names) or _by_labels_and_names(columns, names, named)


def _of_converted(table: TextTable, columns: Columns, names: Sequence[str]) -> ReportKind | None:
    words = {word for cell in table.header for word in re.findall("[a-z]+", cell.lower())}
    # Kernels by operator (whose rows overlap), operators, functions or modules.
    if words & {"operator", "forward", "backward", "self", "host", "device"}:
        return None
    if "grid" in columns:
        return ReportKind.KERNELS_BY_LAUNCH
    if table.rows and table.header[-1] == "Table":
        return CONVERTED_SHEETS.get(table.rows[0][-1].lower())
    if kind := CONVERTED_SHEETS.get((table.sheet or "").lower()):
        return kind
    if words & {"family", "cores"}:
        return ReportKind.KERNELS
    return (
        ReportKind.TRANSFER_TIMES
        if "size" in columns
        else _by_row_names(names) or ReportKind.KERNELS
    )


def _by_header(table: TextTable, columns: Columns, names: Sequence[str]) -> ReportKind | None:
    if label_of(columns, "total") == "total":
        return ReportKind.TRANSFER_SIZES
    if label_of(columns, "mean") == "kavg":
        return ReportKind.KERNELS_BY_THREAD
    if label_of(columns, "total") == "totalprojtime":
        return ReportKind.PROJECTED_RANGES
    if "range" in columns:
        return ReportKind.KERNELS_BY_RANGE
    if "grid" in columns:
        return ReportKind.KERNELS_BY_LAUNCH
    if "category" in columns:
        categories = {cell.upper() for cell in table.column(columns["category"].index)}
        if "CUDA_API" in categories:
            return ReportKind.ALL_WORK
        if categories & {"CUDA_KERNEL", "MEMORY_OPER"} or not names:
            return ReportKind.DEVICE_WORK
    return ReportKind.RANGES if "style" in columns else None


def _by_row_names(names: Sequence[str]) -> ReportKind | None:
    if _fraction(is_any_transfer, names) == 1:
        return ReportKind.TRANSFER_TIMES
    if _fraction(_SYSTEM_CALL.fullmatch, names) > 0.3:
        return ReportKind.SYSTEM_CALLS
    return ReportKind.RUNTIME if _fraction(_RUNTIME_CALL.match, names) > 0.5 else None


def _by_labels_and_names(
    columns: Columns, names: Sequence[str], named: ReportKind | None
) -> ReportKind:
    calls, name = label_of(columns, "calls"), label_of(columns, "name")
    if named is ReportKind.OTHER or _fraction(_OTHER_CALL.match, names) > 0.5:
        return ReportKind.OTHER
    if name == "range":
        return named if named is ReportKind.START_END_RANGES else ReportKind.PUSH_POP_RANGES
    by_rows = _by_row_names(names)
    if calls == "operations" or by_rows is ReportKind.TRANSFER_TIMES:
        return ReportKind.TRANSFER_TIMES
    if name == "operation":
        return ReportKind.DEVICE_WORK if calls == "instances" else ReportKind.TRANSFER_TIMES
    if calls == "instances" or name in ("kernel", "kernelname"):
        return ReportKind.KERNELS
    if by_rows is ReportKind.RUNTIME:
        return by_rows
    if named in (
        ReportKind.RUNTIME,
        ReportKind.SYSTEM_CALLS,
        ReportKind.RAW_SYSTEM_CALLS,
        ReportKind.KERNELS,
    ):
        return named
    if calls == "count" or (calls and _fraction(lambda name: "@" in name, names) > 0.5):
        return ReportKind.OTHER  # OpenMP counts; OpenACC names the source line after an @.
    return ReportKind.SYSTEM_CALLS if calls else ReportKind.KERNELS
