"""A result as people read it, in no format yet: paragraphs, tables, headings and cells."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from tensorboard_multiprof.common import units
from tensorboard_multiprof.export.tables import Cell

Result = Mapping[str, Any]
"""A result, or a part of one, as decoded from its JSON."""

_HEADINGS = {
    "id": "ID",
    "stddev": "StdDev",
    "blocks_per_sm": "Blocks per SM",
    "bytes_per_second": "Bandwidth",
    "algorithm_bytes_per_second": "Algorithm bandwidth",
    "bus_bytes_per_second": "Bus bandwidth",
    "flops": "FLOPs",
    "mfu": "MFU",
    "tflops": "TFLOP/s",
    "tensor_cores": "Tensor Cores",
    "tensor_core": "On Tensor Cores",
    "roof_tflops": "Roof TFLOP/s",
}


class Paragraph(msgspec.Struct, frozen=True):
    text: str
    strong: bool = False


class DisplayTable(msgspec.Struct, frozen=True):
    title: str | None
    rows: Sequence[Result]
    columns: Sequence[str] | None = None
    """By default, all. Those without any value are left out."""
    is_verbatim: bool = False
    """Every column under its own name, and exact values: a user's names imply no unit."""


Block = Paragraph | DisplayTable


def is_link(column: str) -> bool:
    """Such ids point into the dashboard, and mean nothing in a terminal or a spreadsheet."""
    field = column.partition(".")[0]
    return field in ("event", "link", "link_ranks") or field.endswith("_event")


def is_duration(column: str) -> bool:
    return column.endswith("_ns") or "_ns." in column


def is_share(column: str) -> bool:
    return column.endswith(("share", "occupancy", "utilization", "mfu", "_throughput"))


def heading(column: str) -> str:
    """`host_self_ns` is "Host self", and `breakdown_ns.kernel` is "Kernel"."""
    name = column.rpartition(".")[2].removesuffix("_ns").removesuffix("_bytes")
    return _HEADINGS.get(name) or name.replace("_", " ").capitalize()


def format_cell(column: str, cell: Cell) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if not isinstance(cell, int | float) or column in ("line", "rank"):
        return str(cell)
    if is_duration(column):
        return units.format_duration(cell)
    if is_share(column):
        return units.format_share(cell)
    if column.endswith("_bytes"):
        return units.format_bytes(cell)
    if column.endswith("bytes_per_second"):
        return units.format_bandwidth(cell)
    return f"{cell:,}" if isinstance(cell, int) else units.format_number(cell)
