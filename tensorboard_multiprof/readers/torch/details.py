"""The arguments that analysis needs, parsed once for each distinct spelling."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from operator import attrgetter
from typing import TypeAlias

import msgspec

from tensorboard_multiprof.model import DEVICE_WORK, Collective, Details, Kind, Metric
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.torch import categories
from tensorboard_multiprof.readers.torch.records import Arguments, Record, count_of, value_of
from tensorboard_multiprof.readers.torch.stream import TraceStream

Parser: TypeAlias = Callable[[Record], int]
"""Gives the builder's number for the details of a record."""

# Raw JSON texts are joined into one key, by a byte that JSON cannot hold.
_SEPARATOR = b"\0"
_join = _SEPARATOR.join
_LAUNCH = attrgetter(
    "grid", "block", "registers", "shared_memory", "blocks_per_sm", "warps_per_sm", "occupancy",
    "graph_id",
)  # fmt: skip
_COLLECTIVE = attrgetter(
    "collective", "elements_in", "elements_out", "dtype", "group", "group_size", "group_ranks"
)

# torch rounds occupancy to whole percents, so up to 0.5% of an SM's 2,048 threads shows as 0.
_THREADS_ROUNDED_AWAY = 10.24
_MOST_GIGABYTES = 1e6


class DetailParser:
    def __init__(self, trace: TraceStream, builder: EventsBuilder) -> None:
        self._trace = trace
        self._rows = builder.details
        self._stack = functools.cache(lambda text: builder.stack(_frames(text)))
        self._list_text = functools.cache(self._format_list)
        self._operator = functools.cache(self._parse_operator)
        self._kernel = functools.cache(self._parse_kernel)
        self._transfer = functools.cache(self._parse_transfer)

    def parser_for(self, kind: Kind, name: str) -> Parser | None:
        if kind is Kind.OPERATOR:
            return self._of_operator
        if kind is Kind.KERNEL:
            return self._of_kernel
        if kind is Kind.RUNTIME:
            return self._of_launch if name.startswith(categories.ROCM_CALL_PREFIX) else None
        return self._of_transfer if kind in DEVICE_WORK else None

    def _of_operator(self, record: Record) -> int:
        args = record.args
        if not ((shapes := args.shapes or args.old_shapes) or args.call_stack or args.collective):
            return 0
        key = _join((shapes, args.input_types, args.input_values, args.call_stack, args.gigabytes))
        return self._operator(key + _collective_key(args) if args.collective else key)

    def _of_kernel(self, record: Record) -> int:
        key = _join(_LAUNCH(args := record.args))
        return self._kernel(key + _collective_key(args) if args.collective else key)

    def _of_transfer(self, record: Record) -> int:
        name = record.name
        pageable = True if "Pageable" in name else False if _names_memory(name) else None
        return self._transfer(bytes(record.args.copied_bytes or record.args.size), pageable)

    def _of_launch(self, record: Record) -> int:
        if record.args.grid:
            return self._of_kernel(record)
        is_transfer = "Memcpy" in record.name or "Memset" in record.name
        return self._of_transfer(record) if is_transfer else 0

    def _parse_operator(self, key: bytes) -> int:
        shapes, types, values, stack, gigabytes, *collective = key.split(_SEPARATOR)
        moved = _real(gigabytes) if gigabytes else None
        details = Details(
            shapes=self._list_text(shapes),
            input_types=self._list_text(types),
            input_values=self._list_text(values),
            stack=self._stack(stack),
            size_bytes=round(moved * 1e9) if moved and moved < _MOST_GIGABYTES else None,
            collective=_collective(collective),
        )
        return self._rows.setdefault(details, len(self._rows))  # Most are new: one hash, not two.

    def _parse_kernel(self, key: bytes) -> int:
        texts = key.split(_SEPARATOR)
        grid, block, registers, shared, blocks_per_sm, warps_per_sm, occupancy, *rest = texts
        graph_id, *collective = rest
        warps = _real(warps_per_sm)
        details = Details(
            grid=_dimensions(grid),
            block=_dimensions(block),
            registers=_count(registers),
            shared_memory_bytes=_count(shared),
            blocks_per_sm=_real(blocks_per_sm),
            occupancy=_occupancy(_real(occupancy), _real(blocks_per_sm), _dimensions(block)),
            collective=_collective(collective),
            metrics=() if warps is None else (Metric("warps per SM", warps),),
            # A kernel that was launched eagerly has 0.
            graph_id=_count(graph_id) or None,
        )
        return self._rows[details]

    def _parse_transfer(self, size: bytes, pageable: bool | None) -> int:
        return self._rows[Details(size_bytes=_count(size), pageable=pageable)]

    def _format_list(self, text: bytes) -> str | None:
        if len(text) > self._trace.limits.nesting:
            self._trace.check_nesting(text, "in an operator's inputs")
        return msgspec.json.format(text, indent=0).decode() if text.startswith(b"[") else None


def _names_memory(name: str) -> bool:
    """Whether a copy's name tells its kinds of memory, as `Memcpy HtoD (Pinned -> Device)` does.

    ROCm's `Host -> Device` does not.
    """
    return "->" in name and "Host" not in name and "Unknown" not in name


def _collective_key(args: Arguments) -> bytes:
    peer = args.source or args.destination
    return _SEPARATOR + _join((*_COLLECTIVE(args), peer, args.group_description))


def _occupancy(
    percent: float | None, blocks_per_sm: float | None, block: tuple[int, ...] | None
) -> float | None:
    """torch also writes 0 where its estimate fails, as for kernels with much shared memory."""
    if percent is None or percent > 100:
        return None
    threads_per_sm = (blocks_per_sm or 0) * math.prod(block or ())
    return None if percent == 0 and threads_per_sm > _THREADS_ROUNDED_AWAY else percent / 100


def _collective(texts: list[bytes]) -> Collective | None:
    if not texts:
        return None
    name, elements_in, elements_out, dtype, group, group_size, group_ranks, peer, purpose = texts
    return Collective(
        name=_text(name),
        elements_in=_count(elements_in),
        elements_out=_count(elements_out),
        dtype=_text(dtype),
        group=_text(group),
        group_size=_count(group_size),
        group_ranks=_text(group_ranks),
        peer=_count(peer),
        group_description=_text(purpose),
    )


def _text(text: bytes) -> str | None:
    value = value_of(text)
    return None if value is None else str(value) or None


def _frames(call_stack: bytes) -> list[str]:
    """torch writes a list of frames, or the frames joined by `;`. Either is innermost first."""
    value = value_of(call_stack)
    if isinstance(value, list):
        value = ";".join(map(str, value))
    return [frame for frame in value.split(";") if frame] if isinstance(value, str) else []


def _count(text: bytes) -> int | None:
    return count_of(value_of(text))


def _real(text: bytes) -> float | None:
    try:
        number = float(text.strip(b'"'))
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _dimensions(text: bytes) -> tuple[int, ...] | None:
    value = value_of(text)
    if not isinstance(value, list):
        return None
    sizes = tuple(size for size in map(count_of, value) if size is not None)
    return sizes if sizes and len(sizes) == len(value) else None
