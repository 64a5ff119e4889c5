"""The GPU trace report: a row for each kernel, copy and memset, and nothing about the host."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.model import Details, Device, Kind, Track
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.nsys.names import is_transfer
from tensorboard_multiprof.readers.nsys.stats.columns import Columns, label_of
from tensorboard_multiprof.readers.nsys.stats.rows import ColumnReader, ReportData
from tensorboard_multiprof.readers.tables.quantities import SIZE_UNITS, TIME_UNITS
from tensorboard_multiprof.readers.tables.table import Amount, Cells, TextTable

_DEVICE = re.compile(r"(.*?) ?\(([0-9]{1,4})\)")
_RATE_UNITS = {
    name + per_second: scale for name, scale in SIZE_UNITS.items() for per_second in ("/s", "ps")
}
_SIZES = ("size", "static_memory", "dynamic_memory")
_CATEGORIES = {
    Kind.KERNEL: "kernel",
    Kind.MEMCPY: "gpu_memcpy",
    Kind.MEMSET: "gpu_memset",
    Kind.GRAPH: "cuda_graph",
}


def read_trace(table: TextTable, columns: Columns) -> ReportData:
    reader = ColumnReader(table, _with_old_units(table, columns), ("start", "duration", *_SIZES))
    starts, durations = reader.amounts("start", TIME_UNITS), reader.amounts("duration", TIME_UNITS)
    timed = {
        row: (start.value, duration.value)
        for row, (start, duration) in enumerate(zip(starts, durations, strict=True))
        if start and duration
    }
    builder = EventsBuilder()
    details = builder.details.column(_details(reader, durations))
    texts = zip(reader.texts("name"), reader.texts("device"), reader.counts("stream"), strict=True)
    key_of_row, keys = intern(texts)
    devices = _devices([device for _, device, _ in keys])
    labels = [_label(builder, name, devices[device].index, stream) for name, device, stream in keys]
    if dropped := len(table.rows) - len(timed):
        message = f"{dropped:,} rows without a start or a duration were left out."
        reader.warn("events-dropped", message)
    reader.warn_of_rounding(sum(1 for d in durations if d and not d.value and d.resolution > 1.5))
    notices = reader.notices(list(builder.names), "kernels can count as one")
    if not timed:
        return ReportData(notices)

    kept, (start, duration) = list(timed), np.array(list(timed.values()), np.int64).T
    builder.add(np.array(labels)[key_of_row[kept]], start, duration, details=details[kept])
    distinct = {device.index: device for device in devices.values()}
    return ReportData(
        notices, events=builder.build(), devices=[distinct[i] for i in sorted(distinct)]
    )


def _with_old_units(table: TextTable, columns: Columns) -> Columns:
    """Old versions write sizes as whole bytes, under headings that give no unit."""
    if label_of(columns, "size") != "bytes":
        return columns
    return {
        role: replace(column, unit="b")
        if role in _SIZES and not column.unit and "." not in "".join(table.column(column.index))
        else column
        for role, column in columns.items()
    }


def _kind(name: str) -> Kind:
    if is_transfer(name):
        return Kind.MEMSET if "memset" in name else Kind.MEMCPY
    return Kind.GRAPH if name.lower().startswith("[cuda graph") else Kind.KERNEL


def _devices(texts: Sequence[str]) -> dict[str, Device]:
    devices = {}
    for order, text in enumerate(dict.fromkeys(texts)):
        if match := _DEVICE.fullmatch(text[:200]):
            devices[text] = Device(index=int(match[2]), name=match[1] or None)
        else:
            devices[text] = Device(index=order, name=text or None)
    return devices


def _label(builder: EventsBuilder, name: str, device: int, stream: int | None) -> int:
    kind, thread = _kind(name), "stream" if stream is None else f"stream {stream}"
    track = Track(f"GPU {device}", thread, f"GPU {device}", thread, device=device)
    return builder.label(kind, _CATEGORIES[kind], name, track)


def _rates(reader: ColumnReader) -> Sequence[Amount | None]:
    """Bytes per second. They only refine the sizes, so a bad one gives no warning."""
    column = reader.columns.get("throughput")
    if column is None or column.unit not in _RATE_UNITS:
        return [None] * len(reader.table.rows)
    cells = Cells(reader.table, [column.index], like=reader.cells)
    return cells.amounts(column.index, SIZE_UNITS, column.unit[:-2])


def _size(size: Amount | None, rate: Amount | None, duration: Amount | None) -> int | None:
    """Three decimals of a MB round a small copy away. Its throughput still holds the size."""
    if size is None:
        return None
    if rate and duration and duration.resolution <= 1 and size.value < 1000 * size.resolution:
        moved = round(rate.exact * duration.value / 1e9)
        is_finer = rate.resolution * duration.value / 1e9 < size.resolution / 10
        if moved and is_finer and abs(moved - size.value) <= size.resolution / 2:
            return moved
    return size.value if size.value or size.resolution <= 1 else None


def _details(reader: ColumnReader, durations: Sequence[Amount | None]) -> Iterable[Details]:
    def triples(prefix: str) -> Iterable[tuple[int, ...] | None]:
        for x, y, z in zip(*(reader.counts(prefix + axis) for axis in "xyz"), strict=True):
            yield None if x is None or y is None or z is None else (x, y, z)

    for grid, block, registers, static, dynamic, size, source, destination in zip(
        triples("grd"),
        triples("blk"),
        reader.counts("registers"),
        reader.amounts("static_memory", SIZE_UNITS, needs_unit=False),
        reader.amounts("dynamic_memory", SIZE_UNITS, needs_unit=False),
        map(_size, reader.amounts("size", SIZE_UNITS, needs_unit=False), _rates(reader), durations),
        reader.texts("source"),
        reader.texts("destination"),
        strict=True,
    ):
        # In the default unit, MB, shared memory is too coarse to tell the occupancy by.
        is_exact = static and dynamic and max(static.resolution, dynamic.resolution) <= 1
        is_copy = destination not in ("", "None")
        yield Details(
            grid=grid,
            block=block,
            registers=registers,
            shared_memory_bytes=static.value + dynamic.value
            if is_exact and static and dynamic
            else None,
            size_bytes=size,
            pageable="pageable" in f"{source} {destination}".lower() if is_copy else None,
        )
